"use strict";
// Who is where at one step of a clip, and why.
class Standings {
  static ORDINALS = ["1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th"];

  constructor(clip, cars, step) {
    // As in an env's info, places on a circuit go by the order on the road. But the score decides
    // a race, so the final places go by that, as do all places in the open field.
    const isFinal = step === cars[0].x.length - 1 && clip.is_whole !== false;
    Object.assign(this, {clip, isFinal, isByRoad: "distance" in clip.parts && !isFinal});
    const leads = cars.map((car) => (this.isByRoad ? car.distance : car.score)[step]);
    // On a circuit, a gap is always the one on the road, so that its column keeps one unit.
    const marks = cars.map((car) => (car.distance ?? car.score)[step]);
    this.rows = cars.map((car, index) => ({
      name: clip.cars[index].name, lead: leads[index], score: car.score[step],
      place: 1 + leads.filter((other) => other > leads[index]).length,
      behind: Math.max(...marks) - marks[index],
      distance: car.distance?.[step], penalties: car.penalties?.[step], contacts: car.wall_contacts?.[step],
    }));
    this.order = [...cars.keys()].sort((one, other) => leads[other] - leads[one]);
  }

  static count(number, unit) {
    return `${number} ${unit}${String(number) === "1" ? "" : "s"}`;
  }

  points(score) {
    return score.toFixed(this.clip.walls ? 1 : 0).replace(/^-0\.0$/, "0.0");
  }

  inPoints(score) {
    return Standings.count(this.points(score), "point");
  }

  inMetres(pixels) {
    const metres = pixels * this.clip.metres_a_pixel;
    return `${metres.toFixed(metres < 10 ? 1 : 0)} m`;
  }

  cells(index) {
    const {place, distance, behind, penalties, score} = this.rows[index], {lap, laps} = this.clip;
    const current = 1 + Math.floor(Math.max(distance, 0) / lap);
    return {
      place, score: this.points(score), gap: !behind ? "" : distance === undefined ? this.points(behind) : this.inMetres(behind),
      lap: !lap ? "" : laps ? `${Math.min(current, laps)}/${laps}` : current,
      penalties: penalties ? `−${this.points(penalties)}` : "",
    };
  }

  rules() {
    return (this.isByRoad ? "Places are in road order, but the score decides who wins." : "The final places are by score.")
      + (this.clip.laps ? " The race ends with its first finisher." : "");
  }

  reason(index) {
    const own = this.rows[index], ahead = this.rows[this.order[own.place - 2]];
    const isLevel = this.rows.filter((row) => row.place === own.place).length > 1;
    const gap = (amount) => this.isByRoad ? this.inMetres(amount) : this.inPoints(amount);
    const where = this.rows.length === 1 ? ""
      : `${own.name} is ${isLevel ? "joint " : ""}${Standings.ORDINALS[own.place - 1]}`
        + (ahead ? `, ${gap(ahead.lead - own.lead)} behind ${ahead.name}. ` : ". ");
    if (!this.clip.walls) return `${where}It has reached ${Standings.count(own.score, "waypoint")}.`;
    if (own.penalties === undefined) return `${where}Its score is ${this.points(own.score)}.`;
    const causes = [Standings.count(own.contacts, "wall contact"), ...this.clip.laps ? ["its time"] : []];
    const lost = own.penalties ? `, less ${this.points(own.penalties)} for ${causes.slice(own.contacts ? 0 : 1).join(" and ")}` : "";
    return `${where}Its score is ${this.points(own.score + own.penalties)} for progress${lost}.`;
  }

  // The score decides a race, so the first on the road can lose it at the walls.
  result() {
    const winners = this.rows.filter((row) => row.place === 1), points = this.inPoints(winners[0].score);
    const first = this.rows.reduce((one, other) => other.distance > one.distance ? other : one, winners[0]);
    if (this.rows.length === 1) return `Finished with ${points}`;
    if (winners.length > 1) return `A draw at ${points}: ${winners.map((row) => row.name).join(", ")}`;
    return `${winners[0].name} wins with ${points}` + (first.place > 1 ? `; ${first.name} was first on the road` : "");
  }
}
