"""The same calls as an Inspect AI eval set: `inspect_loop.py URL CALLS STUDY LOGS`.

The same command resumes. It prints how many model calls the final log holds.
"""

import sys
from pathlib import Path

from inspect_ai import Task, eval_set
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log_samples
from inspect_ai.model import get_model

url, calls, study, logs = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]).read_text(), sys.argv[4]
samples = [Sample(id=n + 1, input=f"{study}\n\nQuestion {n}?") for n in range(calls)]
model = get_model("openai-api/local/stand-in", base_url=url, api_key="none")
finished, (log,) = eval_set(
    Task(dataset=samples, name="audits"),
    log_dir=logs,
    model=model,
    max_connections=4,
    display="none",
)
if "--count" in sys.argv:
    events = (event for sample in read_eval_log_samples(log.location) for event in sample.events)
    print(sum(event.event == "model" for event in events))
sys.exit(0 if finished else 1)
