"""The Spark job, with the mishaps that the environment names."""

import os
import signal
import sys

import fleet_job
from output_folder import OutputFolder

list_new_files = fleet_job.list_new_files


def list_and_then_delete(*arguments):
    files = list_new_files(*arguments)
    os.remove(os.environ["DELETE_AFTER_LISTING"])
    return files


def die(*_arguments):
    os.kill(os.getpid(), signal.SIGKILL)


if "DELETE_AFTER_LISTING" in os.environ:
    fleet_job.list_new_files = list_and_then_delete
if "DIE_BEFORE_FINISH" in os.environ:
    setattr(OutputFolder, "finish_batch", die)
sys.exit(fleet_job.main())
