def gaps(car, sign=1):
    return sign * (car.waypoint_distance - car.next_distance), car.just_scored


def brisk(before, after):
    return after.score - before.score + 0.01 * after.speed
