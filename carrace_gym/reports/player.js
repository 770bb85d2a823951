// Plays a clip from `clips.py`. It shows recorded positions and scores, and knows nothing of the rules.
class Player {
  static COLOURS = ["#ff635c", "#48b2ff", "#60d67a", "#ffa036", "#ba86ff", "#40e0d6", "#ff8ace", "#d6dae2"];
  static SPEEDS = [0.25, 0.5, 1, 2, 4, 8];
  static KEYS = "Space: play. ← →: skip a second, or with Shift a step. 1–8 or ↑ ↓: follow. 0: all cars.";

  // Until it is played or scrubbed, it shows each car's whole path. Unless it `ownsKeys` on its
  // page, it takes them only while it is the last thing that was clicked.
  constructor(element, clip, {controls = true, speed = 1, ownsKeys = false, onstep = () => {}} = {}) {
    const summed = (changes, parts) => { let sum = 0; return changes.map((each) => (sum += each) / parts); };
    this.cars = clip.cars.map((car) => Object.fromEntries(
      Object.entries(clip.parts).map(([name, parts]) => [name, summed(car[name], parts)])));
    Object.assign(this, {clip, speed, onstep, last: this.cars[0].x.length - 1, playing: false, overview: true});
    this.step = this.last;
    this.build(element, controls);
    this.picture = new Picture(this.canvas, clip, this.cars);
    this.followed = this.picture.isLarge ? 0 : null;
    if (controls) this.listen(element, ownsKeys);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.draw();
  }

  build(element, controls) {
    element.classList.add("player");
    for (const [name, isOn] of Object.entries({bare: !controls, lapless: !this.clip.lap, solo: this.cars.length === 1})) {
      element.classList.toggle(name, isOn);
    }
    const cells = (place, name, lap, gap, penalties, score) => `<em class="place">${place}</em>${name}<em class="lap">${lap}</em>
      <em class="gap">${gap}</em><em class="penalties">${penalties}</em>${score}`;
    const rows = this.cars.map((_, index) => `<li><button type="button" class="row">
      ${cells("", `<i style="background: ${Player.COLOURS[index]}"></i><span></span>`, "", "", "", '<b class="score"></b>')}</button></li>`);
    element.innerHTML = `<div class="layout">
      <div class="view"><canvas role="img" aria-label="The race"></canvas><p class="result" role="status"></p></div>
      <div class="board"><div class="row head">${cells("", "<i></i><span>Driver</span>", "Lap", "Behind", "Penalty", '<em class="score">Score</em>')}</div>
        <ol aria-label="Standings">${rows.join("")}</ol><p class="rules"></p><p class="reason"></p><p class="shortcuts">${Player.KEYS}</p></div>
      <div class="controls"><button type="button">Play</button>
        <input type="range" min="0" max="${this.last}" aria-label="Step"><output></output>
        <select aria-label="Speed"></select></div></div>`;
    const find = (selector) => element.querySelector(selector);
    [this.canvas, this.button, this.slider, this.clock, this.menu, this.result, this.rules, this.reason] =
      ["canvas", ".controls button", "input", "output", "select", ".result", ".rules", ".reason"].map(find);
    this.rows = [...element.querySelectorAll("li button")];
    this.rows.forEach((row, index) => {
      row.querySelector("span").textContent = this.clip.cars[index].name;
    });
    for (const each of [...new Set([...Player.SPEEDS, this.speed])].sort((a, b) => a - b)) {
      this.menu.add(new Option(`${each}×`, each, false, each === this.speed));
    }
  }

  listen(element, ownsKeys) {
    // A large circuit begins by following a car that nobody has chosen. A first tap must not undo that.
    const toggle = (index) => this.follow(index === this.chosen ? null : index);
    this.menu.onchange = () => { this.speed = Number(this.menu.value); };
    this.button.onclick = () => this.playing ? this.pause() : this.play();
    this.slider.oninput = () => { const step = Number(this.slider.value); this.pause(); this.seek(step); };
    this.rows.forEach((row, index) => { row.onclick = () => toggle(index); });
    this.canvas.onclick = ({clientX, clientY}) => {
      const index = this.picture.carAt(clientX, clientY);
      if (index !== null) toggle(index);
    };
    let hasKeys = ownsKeys;
    for (const kind of ownsKeys ? [] : ["pointerdown", "focusin"]) {
      addEventListener(kind, ({target}) => { hasKeys = element.contains(target); });
    }
    addEventListener("keydown", (event) => {
      const isForTheMenu = event.target === this.menu && /^Arrow(Up|Down)$/.test(event.key);
      const action = hasKeys && !(event.ctrlKey || event.metaKey || event.altKey || isForTheMenu) && this.actionOf(event);
      if (!action) return;
      event.preventDefault();
      action();
    });
    // Firefox would also press the button that has the focus.
    addEventListener("keyup", (event) => { if (hasKeys && event.key === " ") event.preventDefault(); });
  }

  actionOf({key, shiftKey}) {
    const {order} = this.standings, stride = shiftKey ? 1 : this.clip.steps_a_second;
    const within = (value, most) => Math.min(Math.max(value, 0), most);
    const skip = (steps) => () => this.seek(within(Math.floor(this.step) + steps, this.last));
    const move = (places) => () => this.follow(order[within(order.indexOf(this.followed) + places, order.length - 1)]);
    return {
      ...Object.fromEntries(order.map((index, rank) => [rank + 1, () => this.follow(index)])),
      " ": this.button.onclick, 0: () => this.follow(null), Escape: () => this.follow(null),
      ArrowLeft: skip(-stride), ArrowRight: skip(stride), ArrowUp: move(-1), ArrowDown: move(1),
      Home: skip(-Infinity), End: skip(Infinity),
    }[key];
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

  // A car's index, or null for all of them.
  follow(index) {
    Object.assign(this, {followed: index, chosen: index, overview: false});
    this.draw();
  }

  draw() {
    const whole = Math.floor(this.step), standings = this.standings = new Standings(this.clip, this.cars, whole);
    const write = (element, text) => { if (element.textContent !== String(text)) element.textContent = text; };
    this.slider.value = whole;
    this.clock.value = `${(whole / this.clip.steps_a_second).toFixed(1)} s`;
    this.rows.forEach((row, index) => {
      for (const [name, text] of Object.entries(standings.cells(index))) write(row.querySelector(`.${name}`), text);
      row.parentElement.style.order = standings.order.indexOf(index);
      row.ariaPressed = index === this.followed;
    });
    const explained = this.cars.length === 1 ? 0 : this.followed;
    write(this.reason, explained === null ? "Click or tap a driver to follow it, and to see why it is there." : standings.reason(explained));
    write(this.rules, standings.rules());
    write(this.result, standings.isFinal ? standings.result() : "");
    this.picture.draw(this.step, this.followed, this.overview, standings.rows.map((row) => row.place));
  }
}
