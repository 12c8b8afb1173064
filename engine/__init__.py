"""The verbs carried out in this process, over whichever back ends the settings name."""
