"use strict";
// Who is where at one step of a clip, and why.
class Standings {
  static ORDINALS = ["1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th"];

  constructor(clip, cars, step) {
    this.clip = clip;
    // As in an env's info, places go by the order on the road, or in the open field by points.
    const leads = cars.map((car) => (car.distance ?? car.score)[step]);
    this.rows = cars.map((car, index) => ({
      name: clip.cars[index].name, lead: leads[index], score: car.score[step],
      place: 1 + leads.filter((other) => other > leads[index]).length,
      behind: Math.max(...leads) - leads[index],
      penalties: car.penalties?.[step], contacts: car.wall_contacts?.[step],
    }));
    this.order = [...cars.keys()].sort((one, other) => leads[other] - leads[one]);
  }

  static count(number, unit) {
    return `${number} ${unit}${number === 1 ? "" : "s"}`;
  }

  points(score) {
    return score.toFixed(this.clip.walls ? 1 : 0).replace(/^-0\.0$/, "0.0");
  }

  gap(amount) {
    if (!this.clip.walls) return Standings.count(amount, "point");
    const metres = amount * this.clip.metres_a_pixel;
    return `${metres.toFixed(metres < 10 ? 1 : 0)} m`;
  }

  cells(index) {
    const {place, lead, behind, penalties, score} = this.rows[index], {walls, lap, laps} = this.clip;
    const current = 1 + Math.floor(Math.max(lead, 0) / lap);
    return {
      place, score: this.points(score), gap: behind ? this.gap(behind) : "",
      lap: !walls ? "" : laps ? `${Math.min(current, laps)}/${laps}` : current,
      penalties: penalties ? `−${this.points(penalties)}` : "",
    };
  }

  reason(index) {
    const own = this.rows[index], ahead = this.rows[this.order[own.place - 2]];
    const isLevel = this.rows.filter((row) => row.place === own.place).length > 1;
    const where = this.rows.length === 1 ? ""
      : `${own.name} is ${isLevel ? "joint " : ""}${Standings.ORDINALS[own.place - 1]}`
        + (ahead ? `, ${this.gap(ahead.lead - own.lead)} behind ${ahead.name}. ` : ". ");
    if (!this.clip.walls) return `${where}It has reached ${Standings.count(own.score, "waypoint")}.`;
    const causes = [Standings.count(own.contacts, "wall contact"), ...this.clip.laps ? ["its time"] : []];
    const lost = own.penalties ? `, less ${this.points(own.penalties)} for ${causes.slice(own.contacts ? 0 : 1).join(" and ")}` : "";
    return `${where}Its score is ${this.points(own.score + own.penalties)} for progress${lost}.`;
  }

  // The score decides a race, so the first on the road can lose it at the walls.
  result() {
    const best = Math.max(...this.rows.map((row) => row.score)), first = this.rows[this.order[0]];
    const winners = this.order.map((index) => this.rows[index]).filter((row) => row.score === best);
    const points = this.clip.walls ? `${this.points(best)} points` : Standings.count(best, "point");
    if (this.rows.length === 1) return `Finished with ${points}`;
    if (winners.length > 1) return `A draw at ${points}: ${winners.map((row) => row.name).join(", ")}`;
    return `${winners[0].name} wins with ${points}` + (first.score < best ? `; ${first.name} was first on the road` : "");
  }
}
