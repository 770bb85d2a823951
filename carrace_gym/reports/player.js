"use strict";
// Plays a clip from `clips.py`. It draws recorded positions, and knows nothing of the rules.
class Player {
  static COLOURS = ["#ff635c", "#48b2ff", "#60d67a", "#ffa036", "#ba86ff", "#40e0d6", "#ff8ace", "#d6dae2"];
  static SPEEDS = [0.25, 0.5, 1, 2, 4, 8];
  static TRAIL_STEPS = 40;
  static CAR_MARGIN = 40;  // pixels of ground that stay in view round each car
  static LARGEST_WHOLE = 700;  // on a larger circuit, the camera follows the cars
  static SHORTEST_CAR = 14;  // pixels on the screen, however far the camera is

  // Until it is played or scrubbed, it shows each car's whole path.
  constructor(element, clip, {controls = true, speed = 1, onstep = () => {}} = {}) {
    const summed = (changes, unit) => { let sum = 0; return changes.map((each) => (sum += each) / unit); };
    this.cars = clip.cars.map((car) => ({
      x: summed(car.x, 10), y: summed(car.y, 10), heading: summed(car.heading, 100), score: summed(car.score, 10),
    }));
    Object.assign(this, {clip, speed, onstep, last: this.cars[0].x.length - 1, playing: false, overview: true});
    this.step = this.last;
    this.road = clip.walls && Player.road(...clip.walls);
    this.ground = Player.around(clip.walls?.flat() ?? [[0, 0], [clip.field, clip.field]], clip.walls ? 12 : 0);
    this.follows = Math.max(this.ground[2] - this.ground[0], this.ground[3] - this.ground[1]) > Player.LARGEST_WHOLE;
    this.views = this.cameraPath();
    this.build(element, controls);
  }

  build(element, controls) {
    element.classList.add("player");
    element.innerHTML = `<ol></ol><div class="view"><canvas role="img" aria-label="The race"></canvas></div>
      <div class="controls"><button type="button">Play</button>
      <input type="range" min="0" max="${this.last}" aria-label="Step"><output></output>
      <select aria-label="Speed"></select></div>`;
    const find = (selector) => element.querySelector(selector);
    [this.canvas, this.button, this.slider, this.clock] = ["canvas", "button", "input", "output"].map(find);
    find(".controls").hidden = !controls;
    this.scores = this.clip.cars.map(({name}, index) => {
      find("ol").insertAdjacentHTML("beforeend", `<li><i style="background: ${Player.COLOURS[index]}"></i><span></span><b></b></li>`);
      Object.assign(find("li:last-child span"), {textContent: name, title: name});
      return find("li:last-child b");
    });
    for (const each of [...new Set([...Player.SPEEDS, this.speed])].sort((a, b) => a - b)) {
      find("select").add(new Option(`${each}×`, each, false, each === this.speed));
    }
    find("select").onchange = (event) => { this.speed = Number(event.target.value); };
    this.button.onclick = () => this.playing ? this.pause() : this.play();
    this.slider.oninput = () => { const step = Number(this.slider.value); this.pause(); this.seek(step); };
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.draw();
  }

  play() {
    if (this.step >= this.last) this.seek(0);
    this.pause();
    this.playing = true;
    this.button.textContent = "Pause";
    let before = performance.now();
    const tick = () => {
      // A hidden tab gets no frames, and must not then jump over what nobody saw.
      const now = performance.now(), seconds = Math.min((now - before) / 1000, 0.25);
      before = now;
      this.frame = requestAnimationFrame(tick);
      this.seek(Math.min(this.step + seconds * this.clip.steps_a_second * this.speed, this.last));
      if (this.step >= this.last) this.pause();
    };
    this.frame = requestAnimationFrame(tick);
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.playing = false;
    this.button.textContent = "Play";
  }

  seek(step) {
    Object.assign(this, {step, overview: false});
    this.draw();
    this.onstep(step);
  }

  // A box is [left, top, right, bottom].
  static around(points, margin) {
    return points.reduce(([left, top, right, bottom], [x, y]) => [
      Math.min(left, x - margin), Math.min(top, y - margin), Math.max(right, x + margin), Math.max(bottom, y + margin),
    ], [Infinity, Infinity, -Infinity, -Infinity]);
  }

  static joined(boxes) {
    return Player.around(boxes.flatMap((box) => [box.slice(0, 2), box.slice(2)]), 0);
  }

  // For each step, a box that holds every car. It opens before a car leaves it, and closes slowly.
  cameraPath() {
    const margin = this.follows ? 200 : this.road ? 12 : Player.CAR_MARGIN;
    const boxes = this.cars[0].x.map((_, step) => {
      const cars = Player.around(this.cars.map(({x, y}) => [x[step], y[step]]), margin);
      return this.follows ? cars : Player.joined([cars, this.ground]);
    });
    const closing = this.follows ? 25 : 0.7;  // pixels a step
    for (const order of [boxes, [...boxes].reverse()]) {
      order.forEach((box, index) => box.forEach((side, which) => {
        const before = order[Math.max(index - 1, 0)][which];
        box[which] = which < 2 ? Math.min(side, before + closing) : Math.max(side, before - closing);
      }));
    }
    return boxes;
  }

  // In stretches, so that where the road crosses itself the later one lies on top.
  static road(left, right) {
    const stretches = [];
    for (let first = 0; first < left.length; first += 8) {
      const count = Math.min(10, left.length + 2 - first);  // they overlap, which hides the seams
      const [ours, theirs] = [left, right].map((wall) => Array.from({length: count}, (_, i) => wall[(first + i) % wall.length]));
      const surface = Player.path([...ours, ...[...theirs].reverse()]), walls = Player.path(ours);
      walls.addPath(Player.path(theirs));
      stretches.push({surface, walls, gate: [ours[0], theirs[0]]});
    }
    return stretches;
  }

  static path(points) {
    const path = new Path2D();
    for (const point of points) path.lineTo(...point);
    return path;
  }

  // Between two steps.
  blend(valueAt) {
    const whole = Math.floor(this.step), value = valueAt(whole);
    return value + (this.step - whole) * (valueAt(Math.min(whole + 1, this.last)) - value);
  }

  draw() {
    const {canvas, clip} = this, whole = Math.floor(this.step), pen = canvas.getContext("2d");
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
    this.slider.value = whole;
    this.clock.value = `${(whole / clip.steps_a_second).toFixed(1)} s`;
    this.cars.forEach((car, index) => { this.scores[index].textContent = car.score[whole].toFixed(this.road ? 1 : 0); });
    if (!width || !height) return;

    pen.resetTransform();
    pen.fillStyle = this.road ? "#162421" : "#161a24";
    pen.fillRect(0, 0, width, height);
    pen.lineJoin = pen.lineCap = "round";
    const view = this.overview ? Player.joined([...this.views, this.ground])
      : [0, 1, 2, 3].map((side) => this.blend((step) => this.views[step][side]));
    const pixel = this.aim(pen, view, [0, 0, width, height], Player.SHORTEST_CAR * devicePixelRatio / 2);
    if (this.road) this.drawRoad(pen, pixel); else this.drawField(pen, pixel, whole);
    this.cars.forEach((car, index) => this.drawTrail(pen, pixel, car, Player.COLOURS[index], whole));
    [...this.cars.entries()].reverse().forEach(([index, car]) => this.drawCar(pen, pixel, car, Player.COLOURS[index]));
    if (this.follows && !this.overview) this.drawMap(pen, width, height);
  }

  // Fit a box of the ground into one of the canvas. Returns the ground that a pixel of the page covers.
  aim(pen, [left, top, right, bottom], [x, y, width, height], inset) {
    const scale = Math.min((width - 2 * inset) / (right - left), (height - 2 * inset) / (bottom - top));
    pen.setTransform(scale, 0, 0, scale, x + (width - scale * (left + right)) / 2, y + (height - scale * (top + bottom)) / 2);
    return devicePixelRatio / scale;
  }

  static stroke(pen, path, strokeStyle, lineWidth) {
    Object.assign(pen, {strokeStyle, lineWidth});
    pen.stroke(path);
  }

  static disc(pen, x, y, radius, fillStyle) {
    const path = new Path2D();
    path.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fillStyle = fillStyle;
    pen.fill(path);
    return path;
  }

  drawField(pen, pixel, step) {
    const {field, waypoints, waypoint_radius: radius} = this.clip;
    pen.fillStyle = "#212632";
    pen.fillRect(0, 0, field, field);
    if (this.overview) {
      for (const [, [x, y]] of waypoints) Player.disc(pen, x, y, radius, "#ffd15233");
      return;
    }
    const [, current, next] = waypoints.findLast(([since]) => since <= step);
    if (next) Player.stroke(pen, Player.disc(pen, ...next, radius, "#2d3340"), "#848ea3", pixel);
    Player.stroke(pen, Player.disc(pen, ...current, radius, "#524c39"), "#ffd152", 2 * pixel);
  }

  drawRoad(pen, pixel) {
    pen.fillStyle = "#2b3140";
    for (const {surface, walls} of this.road) {
      pen.fill(surface);
      Player.stroke(pen, walls, "#848ea3", Math.max(1.5, pixel));
    }
    for (const {gate: [[leftX, leftY], [rightX, rightY]]} of this.road.filter((_, index) => index % 2)) {
      const x = (leftX + rightX) / 2, y = (leftY + rightY) / 2, sideX = (leftX - x) / 4, sideY = (leftY - y) / 4;
      const arrow = [[x + sideX, y + sideY], [x - sideY, y + sideX], [x - sideX, y - sideY]];
      Player.stroke(pen, Player.path(arrow), "#566078", 1.5);
    }
    Player.stroke(pen, Player.path(this.road[0].gate), "#ffd152", Math.max(3, 2 * pixel));
  }

  drawTrail(pen, pixel, {x, y}, colour, step) {
    const first = this.overview ? 0 : Math.max(step - Player.TRAIL_STEPS, 0);
    const points = x.slice(first, step + 1).map((each, index) => [each, y[first + index]]);
    Player.stroke(pen, Player.path(points), colour + (this.overview ? "b0" : "70"), 1.5 * pixel);
  }

  placeOf(car) {
    return [car.x, car.y, car.heading].map((values) => this.blend((step) => values[step]));
  }

  drawCar(pen, pixel, car, colour) {
    const [x, y, heading] = this.placeOf(car), [length, width] = this.clip.car;
    const box = (fill, ...sides) => { pen.fillStyle = fill; pen.fillRect(...sides); };
    const size = Math.max(1, Player.SHORTEST_CAR * pixel / length);
    pen.save();
    pen.translate(x, y);
    pen.rotate(heading);
    pen.scale(size * length, size * width);
    box(colour, -0.5, -0.5, 1, 1);
    box("#141822", 0, -0.35, 0.2, 0.7);
    box("#fff8dc", 0.4, -0.45, 0.1, 0.25);
    box("#fff8dc", 0.4, 0.2, 0.1, 0.25);
    pen.restore();
  }

  drawMap(pen, width, height) {
    const side = Math.min(width, height) / 4, pixel = this.aim(pen, this.ground, [width - side, 0, side, side], 6 * devicePixelRatio);
    Player.stroke(pen, Player.path([...this.clip.walls[0], this.clip.walls[0][0]]), "#ebeef5a0", 1.5 * pixel);
    this.cars.forEach((car, index) => Player.disc(pen, ...this.placeOf(car).slice(0, 2), 3 * pixel, Player.COLOURS[index]));
  }
}
