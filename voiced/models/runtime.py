"""Opens ONNX models the way an always-on daemon needs: one thread, no chatter."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from voiced.errors import VoicedError

onnxruntime.set_default_logger_severity(4)


def open_model(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # an arena never gives memory back
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its exceptions share no base class
        reason = str(error).strip().rpartition(" : ")[2].rpartition("failed:")[2].strip()
        raise VoicedError(f"{path} is not a usable ONNX model: {reason}") from None


def bind(
    session: onnxruntime.InferenceSession,
    inputs: Sequence[np.ndarray],
    outputs: Sequence[np.ndarray],
) -> Callable[[], None]:
    """A function that runs `session` on these very arrays, with nothing allocated or copied.

    For a model this small, `session.run` spends much of its time on exactly that.
    """
    binding, share = session.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy
    for tensor, array in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_ortvalue_input(tensor.name, share(array))
    for tensor, array in zip(session.get_outputs(), outputs, strict=False):
        binding.bind_ortvalue_output(tensor.name, share(array))
    return partial(session.run_with_iobinding, binding)
