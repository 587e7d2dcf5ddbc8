const SEND_MS = 25;
const TRACE_STATES = 200;
const element = (id) => document.getElementById(id);
const socket = new WebSocket(`${location.protocol.replace("http", "ws")}//${location.host}/${location.search}`);
const forces = [];
let [state, scene, grip, azimuth, inHeadset, labelled] = [{}, null, null, 0.3, false, false];
let hand = { hold: false };

function send(newHand, order) {
  hand = newHand;
  if (!hand.hold) grip = null;
  element("hold")?.classList.toggle("held", hand.hold);
  const behaviour = labelled ? element("behaviour").value : null;
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ ...hand, grip, order, behaviour }));
}

function act(action) {
  if (action === "gripper") grip = !state.closed;
  else send(hand, action === "go" ? (state.phase === "recording" ? "save" : "start") : action);
}

// The square root lets a light touch be felt.
const strength = () => (state.phase === "recording" && state.force > 1 ? Math.min(Math.sqrt(state.force / FORCE_LIMIT), 1) : 0);

function drawTrace(canvas) {
  const [width, height] = [(canvas.width = canvas.clientWidth), (canvas.height = canvas.clientHeight)];
  const pen = canvas.getContext("2d");
  const top = Math.max(10 * Math.ceil(Math.max(...forces) / 9), 10);
  const level = (force) => height - 6 - ((height - 24) * force) / top;
  pen.font = "12px system-ui";
  for (const force of [0, top / 2, top]) {
    pen.fillStyle = "#d5d9dd";
    pen.fillRect(0, level(force), width, 1);
    pen.fillStyle = "#60666d";
    pen.fillText(`${force} N`, 6, level(force) - 4);
  }
  forces.forEach((force, index) => pen.lineTo(width * (1 + (index - forces.length) / TRACE_STATES), level(force)));
  [pen.strokeStyle, pen.lineWidth] = ["#0072b2", 2];
  pen.stroke();
}

let drawing = false;
function draw() {
  drawing = false;
  drawTrace(element("trace"));
  if (scene && state.poses) drawFrame(element("scene"), { ...scene, poses: [state.poses] }, 0, azimuth);
}

socket.onmessage = (event) => {
  state = JSON.parse(event.data);
  scene = state.scene ?? scene;
  forces.push(state.force ?? 0);
  forces.splice(0, forces.length - TRACE_STATES);
  if (!labelled) [element("behaviour").value, labelled] = [state.behaviour ?? "", true];
  for (const name of ["phase", "saved", "message"]) element(name).textContent = state[name];
  element("force").value = (state.force ?? 0).toFixed(1);
  element("place").textContent = `at ${(state.position_mm ?? []).map(Math.round).join(", ")} mm from the target`;
  element("phase").classList.toggle("problem", state.phase === "stopped");
  element("go").textContent = state.phase === "recording" ? "Save" : "Start";
  element("go").disabled = !["ready", "recording"].includes(state.phase);
  element("reset").disabled = state.phase !== "stopped";
  if (!drawing) drawing = requestAnimationFrame(draw);
};
socket.onclose = (event) => {
  state = {};
  element("phase").textContent = "disconnected";
  element("message").textContent = event.reason || (event.wasClean ? "You can close this page." : "Reload to go on.");
};

for (const name of ["go", "redo", "reset", "stop", "finish"]) {
  element(name).onclick = (event) => {
    event.target.blur();
    act(name);
  };
}
element("scene")?.addEventListener("pointermove", (event) => event.buttons && (azimuth -= event.movementX / 100));

const devices = [keyboard(element("hold"), act), gamepad(act, strength)];
const poll = () => inHeadset || send(devices.map((device) => device()).find((one) => one.hold) ?? { hold: false });
setInterval(poll, SEND_MS);
for (const name of ["keydown", "keyup", "blur", "pointerup"]) addEventListener(name, poll);

navigator.xr?.isSessionSupported("immersive-ar").then((supported) => (element("headset").hidden = !supported));
element("headset").onclick = async () => {
  await enterHeadset(act, strength, send, () => (inHeadset = false));
  inHeadset = true;
};
