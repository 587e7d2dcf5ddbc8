// Each device gives a hand: { hold, twist } or { hold, offset }, along the target's axes. It reports presses to `act`.
const AXIS_KEYS = [["KeyD", "KeyA"], ["KeyW", "KeyS"], ["KeyR", "KeyF"], ["KeyK", "KeyI"], ["KeyL", "KeyJ"], ["KeyQ", "KeyE"]];
const ACTION_KEYS = { Enter: "go", Backspace: "redo", Escape: "stop", KeyG: "gripper" };
const PAD_BUTTONS = { 0: "go", 1: "redo", 2: "gripper", 3: "stop" };
const HEADSET_BUTTONS = { 4: "go", 5: "redo", 0: "gripper", 3: "stop" };
const DEAD_ZONE = 0.15;
const SLOW = 0.25;
const PULSE_MS = 80;

function keyboard(holdButton, act) {
  const down = new Set();
  addEventListener("keydown", (event) => {
    if (event.target.matches?.("input") && event.code !== "Escape") {
      if (event.code === "Enter") event.target.blur();
      return;
    }
    if (event.ctrlKey || event.metaKey || event.altKey) return down.clear();
    if (event.code === "Space" || event.code in ACTION_KEYS) event.preventDefault();
    if (event.repeat) return;
    down.add(event.code);
    if (event.code in ACTION_KEYS) act(ACTION_KEYS[event.code]);
  });
  addEventListener("keyup", (event) => {
    // Space would also click whichever button has the focus.
    if (down.delete(event.code) && event.code === "Space") event.preventDefault();
  });
  addEventListener("blur", () => down.clear());
  holdButton?.addEventListener("pointerdown", () => down.add("pointer"));
  for (const name of ["pointerup", "pointercancel", "pointerleave", "contextmenu"]) {
    holdButton?.addEventListener(name, () => down.delete("pointer"));
  }
  return () => {
    const pace = down.has("ShiftLeft") || down.has("ShiftRight") ? SLOW : 1;
    const twist = AXIS_KEYS.map(([more, less]) => pace * (down.has(more) - down.has(less)));
    return { hold: down.has("Space") || down.has("pointer"), twist };
  };
}

function presses(meanings, act) {
  const before = {};
  return (pad) => {
    for (const [index, action] of Object.entries(meanings)) {
      const pressed = Boolean(pad.buttons[index]?.pressed);
      if (pressed && before[index] === false) act(action);
      before[index] = pressed;
    }
  };
}

function vibrate(pad, strength) {
  if (!strength) return;
  const effect = { duration: PULSE_MS, strongMagnitude: strength, weakMagnitude: strength };
  if (pad.hapticActuators?.length) pad.hapticActuators[0].pulse(strength, PULSE_MS);
  else pad.vibrationActuator?.playEffect("dual-rumble", effect);
}

function gamepad(act, strength) {
  const notice = presses(PAD_BUTTONS, act);
  const stick = (value) => (Math.sign(value) * Math.max(Math.abs(value) - DEAD_ZONE, 0)) / (1 - DEAD_ZONE);
  return () => {
    // With any other mapping, which axis is which is anyone's guess.
    const pad = [...(navigator.getGamepads?.() ?? [])].find((one) => one?.mapping === "standard");
    if (!pad || !document.hasFocus()) return { hold: false };
    notice(pad);
    vibrate(pad, strength());
    const [x, y, turn, z] = pad.axes.map(stick);
    const tilt = (more, less) => pad.buttons[more].pressed - pad.buttons[less].pressed;
    return { hold: pad.buttons[4].pressed, twist: [x, -y, -z, tilt(13, 12), tilt(15, 14), -turn] };
  };
}

// WebXR has y up and z towards the wearer, who stands at the target's -y.
const fromHeadset = ([x, y, z]) => [x, -z, y];

function offsetSince(first, now) {
  const [a, b] = [now.orientation, first.orientation];
  const w = a.w * b.w + a.x * b.x + a.y * b.y + a.z * b.z;
  const vector = [
    a.x * b.w - a.w * b.x - a.y * b.z + a.z * b.y,
    a.y * b.w - a.w * b.y - a.z * b.x + a.x * b.z,
    a.z * b.w - a.w * b.z - a.x * b.y + a.y * b.x,
  ];
  const sine = Math.hypot(...vector);
  const scale = sine && ((w < 0 ? -2 : 2) * Math.atan2(sine, Math.abs(w))) / sine;
  const shift = ["x", "y", "z"].map((axis) => now.position[axis] - first.position[axis]);
  return [...fromHeadset(shift), ...fromHeadset(vector.map((value) => value * scale))];
}

// A headset pauses the page's timers, so it sends from its own frames. Its cameras show the real arm.
async function enterHeadset(act, strength, send, ended) {
  const session = await navigator.xr.requestSession("immersive-ar");
  const gl = document.createElement("canvas").getContext("webgl", { xrCompatible: true });
  session.updateRenderState({ baseLayer: new XRWebGLLayer(session, gl) });
  const space = await session.requestReferenceSpace("local");
  const notice = presses(HEADSET_BUTTONS, act);
  let first = null;
  session.addEventListener("end", ended);
  session.addEventListener("visibilitychange", () => send({ hold: false }));
  space.addEventListener("reset", () => (first = "lost"));
  const onFrame = (_, frame) => {
    session.requestAnimationFrame(onFrame);
    const source = [...session.inputSources].find((one) => one.handedness === "right" && one.gamepad && one.gripSpace);
    const pose = source && frame.getPose(source.gripSpace, space);
    const gripped = Boolean(source?.gamepad.buttons[1].pressed);
    // Once tracking has been lost, the grip must be taken afresh.
    first = !gripped ? null : !pose || pose.emulatedPosition ? "lost" : (first ?? pose.transform);
    if (source) {
      notice(source.gamepad);
      vibrate(source.gamepad, strength());
    }
    send(first && first !== "lost" ? { hold: true, offset: offsetSince(first, pose.transform) } : { hold: false });
  };
  session.requestAnimationFrame(onFrame);
}
