"""Prompt the shipped wiping policy with a force that rises from 5 N to 20 N."""

import numpy as np

import deftouch

time = np.linspace(0.0, 4.0, 400)
wrench = np.zeros((len(time), 6))
wrench[:, 2] = np.linspace(5.0, 20.0, len(time))

policy = deftouch.load("wipe").prompted(deftouch.Episode({"wrench": deftouch.Stream(time, wrench)}))
summary = deftouch.evaluate(policy, episodes=3).summary()
print(f"{summary['successes']} of {summary['episodes']} wipes succeeded, {summary['force_mae_n']:.1f} N off the prompt")
