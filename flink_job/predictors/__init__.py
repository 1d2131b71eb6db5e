"""Predictors of future positions."""

from flink_job.errors import UserError
from flink_job.predictors.base import Predictor
from flink_job.predictors.bundle import Bundle
from flink_job.predictors.kinematic import Kinematic
from flink_job.settings import Settings
from flink_job.units import DURATION


def load_predictor(settings: Settings) -> Predictor:
    """Each is imported here, so that ONNX Runtime loads only when it is needed."""
    if settings.predictor == "kinematic":
        return Kinematic()
    if settings.predictor in (None, "auto"):
        from flink_job.predictors.auto import Auto

        return Auto.load(settings)
    bundle = Bundle.open(str(settings.model))
    if settings.predictor not in bundle.predictors():
        raise UserError(
            f"--model {settings.model} was not trained for {settings.predictor}; "
            f"run comove train with --predictor {settings.predictor}, or with none"
        )
    if settings.horizon_ms > bundle.horizon_s * 1000:
        raise UserError(
            f"--model {settings.model} predicts {DURATION.format(bundle.horizon_s * 1000)} ahead; "
            "shorten --horizon, or train a model with a longer one"
        )
    if settings.predictor == "routes":
        from flink_job.predictors.routes import Routes

        return Routes(bundle)
    from flink_job.predictors.gru import Gru

    return Gru(bundle)
