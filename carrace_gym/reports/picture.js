// Draws one moment of a clip on a canvas. A box is [left, top, right, bottom].
class Picture {
  static TRAIL_STEPS = 40;
  static CAR_MARGIN = 40;  // pixels of ground that stay in view round each car
  static FOLLOWING_MARGIN = 170;  // the same, round a car that is followed
  static LARGEST_WHOLE = 700;  // a larger circuit is never shown whole while the race plays
  static SHORTEST_CAR = 14;  // pixels on the screen, however far the camera is

  constructor(canvas, clip, cars) {
    Object.assign(this, {canvas, clip, cars, last: cars[0].x.length - 1});
    this.road = clip.walls && Picture.road(...clip.walls);
    this.ground = Picture.around(clip.walls?.flat() ?? [[0, 0], [clip.field, clip.field]], clip.walls ? 12 : 0);
    this.isLarge = Math.max(this.ground[2] - this.ground[0], this.ground[3] - this.ground[1]) > Picture.LARGEST_WHOLE;
    this.views = this.cameraPath();
  }

  static around(points, margin) {
    return points.reduce(([left, top, right, bottom], [x, y]) => [
      Math.min(left, x - margin), Math.min(top, y - margin), Math.max(right, x + margin), Math.max(bottom, y + margin),
    ], [Infinity, Infinity, -Infinity, -Infinity]);
  }

  static joined(boxes) {
    return Picture.around(boxes.flatMap((box) => [box.slice(0, 2), box.slice(2)]), 0);
  }

  // For each step, a box that holds every car. It opens before a car leaves it, and closes slowly.
  cameraPath() {
    const margin = this.isLarge ? 200 : this.road ? 12 : Picture.CAR_MARGIN;
    const boxes = this.cars[0].x.map((_, step) => {
      const cars = Picture.around(this.cars.map(({x, y}) => [x[step], y[step]]), margin);
      return this.isLarge ? cars : Picture.joined([cars, this.ground]);
    });
    const closing = this.isLarge ? 25 : 0.7;  // pixels a step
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
      const surface = Picture.path([...ours, ...[...theirs].reverse()]), walls = Picture.path(ours);
      walls.addPath(Picture.path(theirs));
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

  // `followed` is a car's index or null. The `overview` shows each car's whole path.
  draw(step, followed, overview, places) {
    this.step = step;
    const {canvas} = this, whole = Math.floor(step), pen = canvas.getContext("2d");
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
    if (!width || !height) return;

    this.overview = overview;
    pen.resetTransform();
    pen.fillStyle = this.road ? "#162421" : "#161a24";
    pen.fillRect(0, 0, width, height);
    pen.lineJoin = pen.lineCap = "round";
    const isClose = followed !== null && !overview;
    const view = overview ? Picture.joined([...this.views, this.ground])
      : isClose ? Picture.around([this.placeOf(this.cars[followed])], Picture.FOLLOWING_MARGIN)
      : [0, 1, 2, 3].map((side) => this.blend((each) => this.views[each][side]));
    // The map lies on top, so a view of all the cars keeps clear of it.
    const mapSide = this.road && !overview && (isClose || this.isLarge) ? Math.min(width, height) / 3.2 : 0;
    const spared = isClose ? 0 : mapSide;
    const room = width > height ? [0, 0, width - spared, height] : [0, spared, width, height - spared];
    const pixel = this.aim(pen, view, room, Picture.SHORTEST_CAR * devicePixelRatio / 2);
    this.toCanvas = pen.getTransform();
    if (this.road) this.drawRoad(pen, pixel); else this.drawField(pen, pixel, whole);
    this.cars.forEach((car, index) => this.drawTrail(pen, pixel, car, Player.COLOURS[index], whole));
    this.clip.obstacles?.forEach((place) => this.drawObstacle(pen, pixel, place));
    if (isClose && this.cars.length > 1) {
      const ring = Picture.disc(pen, ...this.placeOf(this.cars[followed]).slice(0, 2), 16, "#ffffff18");
      Picture.stroke(pen, ring, "#ffffffb0", 1.5 * pixel);
    }
    if (this.cars.length > 2 && !overview) this.drawPlaces(pen, pixel, places);
    [...this.cars.entries()].reverse().forEach(([index, car]) => this.drawCar(pen, pixel, car, Player.COLOURS[index]));
    if (mapSide) this.drawMap(pen, [width - mapSide, 0, mapSide, mapSide], followed);
  }

  // The index of the car at a point of the page, within a fingertip's reach, or null.
  carAt(clientX, clientY) {
    const {left, top} = this.canvas.getBoundingClientRect();
    const gaps = this.cars.map((car) => {
      const {x, y} = this.toCanvas.transformPoint(new DOMPoint(...this.placeOf(car).slice(0, 2)));
      return Math.hypot(left + x / devicePixelRatio - clientX, top + y / devicePixelRatio - clientY);
    });
    return Math.min(...gaps) < 32 ? gaps.indexOf(Math.min(...gaps)) : null;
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
      for (const [, [x, y]] of waypoints) Picture.disc(pen, x, y, radius, "#ffd15233");
      return;
    }
    const [, current, next] = waypoints.findLast(([since]) => since <= step);
    if (next) Picture.stroke(pen, Picture.disc(pen, ...next, radius, "#2d3340"), "#848ea3", pixel);
    Picture.stroke(pen, Picture.disc(pen, ...current, radius, "#524c39"), "#ffd152", 2 * pixel);
  }

  drawRoad(pen, pixel) {
    pen.fillStyle = "#2b3140";
    for (const {surface, walls} of this.road) {
      pen.fill(surface);
      Picture.stroke(pen, walls, "#848ea3", Math.max(1.5, pixel));
    }
    for (const {gate: [[leftX, leftY], [rightX, rightY]]} of this.road.filter((_, index) => index % 2)) {
      const x = (leftX + rightX) / 2, y = (leftY + rightY) / 2, sideX = (leftX - x) / 4, sideY = (leftY - y) / 4;
      const arrow = [[x + sideX, y + sideY], [x - sideY, y + sideX], [x - sideX, y - sideY]];
      Picture.stroke(pen, Picture.path(arrow), "#566078", 1.5);
    }
    Picture.stroke(pen, Picture.path(this.road[0].gate), "#ffd152", Math.max(3, 2 * pixel));
  }

  drawTrail(pen, pixel, {x, y}, colour, step) {
    const first = this.overview ? 0 : Math.max(step - Picture.TRAIL_STEPS, 0);
    const points = x.slice(first, step + 1).map((each, index) => [each, y[first + index]]);
    Picture.stroke(pen, Picture.path(points), colour + (this.overview ? "b0" : "70"), 1.5 * pixel);
  }

  placeOf(car) {
    return [car.x, car.y, car.heading].map((values) => this.blend((step) => values[step]));
  }

  // Each box is a colour, and then its sides as shares of a car's length and width.
  drawBody(pen, pixel, [x, y, heading], boxes) {
    const [length, width] = this.clip.car, size = Math.max(1, Picture.SHORTEST_CAR * pixel / length);
    pen.save();
    pen.translate(x, y);
    pen.rotate(heading);
    pen.scale(size * length, size * width);
    for (const [fill, ...sides] of boxes) {
      pen.fillStyle = fill;
      pen.fillRect(...sides);
    }
    pen.restore();
  }

  drawCar(pen, pixel, car, colour) {
    const lamps = [-0.45, 0.2].map((side) => ["#fff8dc", 0.4, side, 0.1, 0.25]);
    this.drawBody(pen, pixel, this.placeOf(car), [[colour, -0.5, -0.5, 1, 1], ["#141822", 0, -0.35, 0.2, 0.7], ...lamps]);
  }

  drawObstacle(pen, pixel, place) {
    const stripes = [-0.5, -0.1, 0.3].map((rear) => ["#e87014", rear, -0.5, 0.2, 1]);
    this.drawBody(pen, pixel, place, [["#f0f0e8", -0.5, -0.5, 1, 1], ...stripes]);
  }

  drawPlaces(pen, pixel, places) {
    Object.assign(pen, {font: `600 ${12 * pixel}px system-ui, sans-serif`, textAlign: "center", fillStyle: "#ebeef5"});
    this.cars.forEach((car, index) => {
      const [x, y] = this.placeOf(car);
      pen.fillText(places[index], x, y - Math.max(12, 9 * pixel) - 2 * pixel);
    });
  }

  drawMap(pen, box, followed) {
    pen.resetTransform();
    pen.fillStyle = "#0f1219";
    pen.fillRect(...box);
    const pixel = this.aim(pen, this.ground, box, 6 * devicePixelRatio);
    for (const wall of this.clip.walls) Picture.stroke(pen, Picture.path([...wall, wall[0]]), "#848ea3", pixel);
    const dot = (index, radius, fill) => Picture.disc(pen, ...this.placeOf(this.cars[index]).slice(0, 2), radius * pixel, fill);
    this.cars.forEach((_, index) => dot(index, 3, Player.COLOURS[index]));
    if (followed !== null) Picture.stroke(pen, dot(followed, 3.5, Player.COLOURS[followed]), "white", 1.5 * pixel);
  }
}
