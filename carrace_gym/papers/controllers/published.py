"""Other people's results, which ours are set beside.

Unless a comment says otherwise, the tables are from Tan Chin Hiong, "Enhancing Player Experience in
Computer Games: A Computational Intelligence Approach" (2010).
"""

# Car 0, car 1, and the mean and deviation of each one's score, over 20,000 races of Togelius and
# Lucas's simulator for the IEEE CEC 2007 competition.
ORIGINAL_SCORES = [
    ("greedy", None, 12.644, 4.145, 0, 0),
    ("sensible", None, 13.905, 5.547, 0, 0),
    ("greedy", "greedy", 10.385, 1.922, 10.380, 1.898),
    ("greedy", "sensible", 9.939, 1.939, 11.758, 2.029),
    ("greedy", "combined", 9.961, 3.588, 12.061, 4.233),
    ("sensible", "greedy", 11.758, 2.048, 9.919, 1.953),
    ("sensible", "sensible", 10.503, 2.277, 10.512, 2.289),
    ("sensible", "combined", 10.525, 4.452, 11.941, 4.934),
    ("combined", "greedy", 12.028, 4.263, 9.887, 3.613),
    ("combined", "sensible", 12.059, 4.859, 10.638, 4.412),
    ("combined", "combined", 10.004, 6.106, 10.015, 6.112),
]

# Alone, under `ring`.
TABLE_4_2 = {"greedy": 12.774, "sensible": 10.578, "combined": 9.284}

# The neural controller's score, and the behaviour-based one's.
TABLE_4_4 = {
    "alone": (20.188, 22.626),
    "v greedy": (14.692, 18.630),
    "v sensible": (14.516, 18.726),
    "v combined": (16.246, 19.388),
    "v each other": (13.826, 20.324),
}

# Tables 4.5 and 4.6, and section 4.3.3: the best genome, by `Gene`. Its speed curve is only drawn.
PRINTED_GENES = {
    "OTHER_CHARGE": -0.02803,
    "OTHER_POWER": -0.10153,
    "WAYPOINT_CHARGE": -0.896679,
    "WAYPOINT_POWER": -0.08817,
    "NEXT_CHARGE": -0.063289,
    "NEXT_POWER": 0.377045,
    "REVERSE_ANGLE": 1.897,
    "ALIGN_DISTANCE": 0.0551,
    "ALIGN_ANGLE": 2.5513,
    "ALIGN_SPEED": 4.3076,
}

# For each combination of parts: alone, against sensible, against combined.
TABLE_4_7 = {
    "00000": (11.424, 11.674, 9.678),
    "00001": (10.802, 11.668, 9.660),
    "00010": (14.350, 12.880, 12.654),
    "00011": (14.016, 12.766, 12.580),
    "00100": (16.422, 11.894, 14.700),
    "00101": (17.178, 12.236, 15.256),
    "00110": (20.092, 13.154, 16.746),
    "00111": (20.974, 13.272, 16.858),
    "01000": (10.988, 11.572, 9.292),
    "01001": (11.308, 11.684, 9.774),
    "01010": (14.354, 13.168, 12.154),
    "01011": (13.854, 13.044, 12.324),
    "01100": (16.262, 11.810, 15.176),
    "01101": (17.532, 11.922, 15.204),
    "01110": (20.168, 13.478, 16.920),
    "01111": (21.006, 13.388, 16.938),
    "10000": (11.396, 14.728, 10.524),
    "10001": (10.926, 14.828, 10.574),
    "10010": (14.288, 16.144, 13.692),
    "10011": (13.904, 16.216, 13.442),
    "10100": (16.598, 15.966, 18.292),
    "10101": (17.472, 16.184, 18.970),
    "10110": (20.084, 17.252, 19.740),
    "10111": (20.776, 17.646, 20.116),
    "11000": (11.142, 14.600, 10.282),
    "11001": (11.248, 14.672, 10.658),
    "11010": (14.640, 15.942, 13.302),
    "11011": (13.646, 16.116, 13.374),
    "11100": (16.596, 16.006, 18.384),
    "11101": (17.182, 16.046, 18.316),
    "11110": (20.224, 17.148, 19.742),
    "11111": (21.074, 17.758, 20.026),
}
