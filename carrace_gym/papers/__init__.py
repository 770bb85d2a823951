"""A folder for each paper, with its families, method, experiments, recipes and commands.

Nothing outside imports these. The package finds them by name, in its tables of strings.
"""

THESIS = "Tan, Enhancing Player Experience in Computer Games (2010)"
SCALING = (
    "Tan, Tan and Tay, Dynamic Game Difficulty Scaling Using Adaptive Behavior-Based AI (2011)"
)
DIVERSITY = "Agapitos et al., Generating Diverse Opponents with Multiobjective Evolution (2008)"
IMITATION = "van Hoorn et al., Robust Player Imitation Using Multiobjective Evolution (2009)"
DECISION = "Finley, Evolving Intelligent Multimodal Gameplay Agents and Decision Makers (2015)"
