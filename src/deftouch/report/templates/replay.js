// Replays recorded trials on a 2-D canvas. Shapes are convex, so drawing them far to near is enough.
const [FIXTURE_COLOUR, FINGER_COLOUR] = [[150, 160, 170], [40, 120, 190]];
const BODY_COLOURS = { left: FINGER_COLOUR, right: FINGER_COLOUR, board: [228, 232, 236], held: [240, 150, 40], felt: [70, 70, 80] };
const ELEVATION = 0.4;

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const turn = (pose, v) => [0, 4, 8].map((row) => pose[row] * v[0] + pose[row + 1] * v[1] + pose[row + 2] * v[2]);
const place = (pose, v) => turn(pose, v).map((value, axis) => value + pose[4 * axis + 3]);

function drawFrame(canvas, trial, frame, azimuth) {
  const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
  const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
  const pen = canvas.getContext("2d");
  const [sin, cos] = [Math.sin(azimuth), Math.cos(azimuth)];
  const right = [cos, sin, 0];
  const level = [sin, -cos, 0];
  const up = [-sin * Math.sin(ELEVATION), cos * Math.sin(ELEVATION), Math.cos(ELEVATION)];
  const towards = [sin * Math.cos(ELEVATION), -cos * Math.cos(ELEVATION), Math.sin(ELEVATION)];
  const scale = Math.min(0.85 * height, 0.63 * width) / trial.span;
  const project = (point) => {
    const offset = point.map((value, axis) => value - trial.centre[axis]);
    return [width / 2 + scale * dot(offset, right), height / 2 - scale * dot(offset, up)];
  };
  const trace = (points) => {
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...project(point)));
  };

  const shapes = trial.shapes.map((shape) => {
    const pose = trial.poses[frame][shape.row];
    const points = shape.points.map((point) => place(pose, point));
    const middle = [0, 1, 2].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
    const fixed = shape.body === "fixture" || shape.body === "board";
    return { ...shape, pose, points, fixed, nearness: dot(middle, towards), inFront: dot(middle, level) > 0.001 };
  });
  shapes.sort((a, b) => b.fixed - a.fixed || a.nearness - b.nearness);
  const drawShape = (shape) => {
    for (const face of shape.faces) {
      const normal = turn(shape.pose, face.normal);
      if (dot(normal, towards) <= 0) continue;
      const light = 0.78 + 0.22 * normal[2] + 0.14 * dot(normal, right);
      const colour = (BODY_COLOURS[shape.body] ?? FIXTURE_COLOUR).map((value) => value * light);
      pen.fillStyle = pen.strokeStyle = `rgb(${colour})`;
      pen.lineWidth = 1;
      trace(face.corners.map((corner) => shape.points[corner]));
      pen.closePath();
      pen.fill();
      pen.stroke();
    }
  };
  pen.lineJoin = "round";
  shapes.filter((shape) => shape.fixed && !(trial.cutaway && shape.inFront)).forEach(drawShape);
  shapes.filter((shape) => !shape.fixed).forEach(drawShape);
  const heldRow = trial.shapes.find((shape) => shape.body === "held")?.row ?? 0;
  trace(trial.poses.slice(0, frame + 1).map((poses) => place(poses[heldRow], [0, 0, 0])));
  pen.strokeStyle = "#c0392b";
  pen.lineWidth = 1.5 * devicePixelRatio;
  pen.stroke();
}

function startReplay(root, trials) {
  const [canvas, button, choice, slider, label] = ["canvas", "button", "select", "input", "output"].map((tag) =>
    root.querySelector(tag),
  );
  trials.forEach(([name]) => choice.add(new Option(name)));
  choice.hidden = trials.length === 1;
  let azimuth = 0.45;
  let playing = true;
  const show = () => {
    const trial = trials[choice.selectedIndex][1];
    slider.max = trial.time.length - 1;
    const frame = Number(slider.value);
    label.value = `${trial.time[frame].toFixed(1)} s, ${trial.force[frame].toFixed(1)} N`;
    drawFrame(canvas, trial, frame, azimuth);
  };
  const setPlaying = (value) => {
    playing = value;
    button.textContent = playing ? "Pause" : "Play";
  };
  button.onclick = () => setPlaying(!playing);
  choice.onchange = show;
  slider.oninput = () => {
    setPlaying(false);
    show();
  };
  canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    azimuth -= event.movementX / 100;
    show();
  };
  new ResizeObserver(show).observe(canvas);
  show();
  setInterval(() => {
    if (!playing) return;
    slider.value = (Number(slider.value) + 1) % (Number(slider.max) + 1);
    show();
  }, 1000 * trials[0][1].time[1]);
}
