"""``agreement``: how closely a judge follows the scores that people gave."""
