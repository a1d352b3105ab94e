// A click on the queue's chart opens the fleet's replay at that moment.
"use strict";
{
  const queue = document.getElementById("queue");
  const { replay, started, duration, spans } = queue.dataset;

  // The axis lays the run's spans end to end, without the pauses between them.
  function momentAt(fraction) {
    const parts = JSON.parse(spans);
    let left = fraction * parts.reduce((sum, [start, end]) => sum + end - start, 0);
    for (const [start, end] of parts) {
      if (left <= end - start) return start + left;
      left -= end - start;
    }
    return parts.at(-1)[1];
  }

  if (replay) {
    queue.classList.add("seekable");
    document.getElementById("hint").hidden = false;
    queue.addEventListener("click", (event) => {
      const box = queue.getBoundingClientRect();
      const t = momentAt((event.clientX - box.left) / box.width) - started;
      location.href = `${replay}#t=${Math.round(Math.min(Math.max(t, 0), duration))}`;
    });
  }
}
