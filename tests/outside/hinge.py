def hinge(chosen, rejected, settings):
    return (1 - settings.beta * (chosen.logratio - rejected.logratio)).relu()
