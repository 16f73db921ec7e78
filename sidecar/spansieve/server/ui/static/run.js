"use strict";

const form = document.getElementById("score");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const fields = Object.fromEntries(new FormData(form));
  const { name = fields.name, value = fields.value } = event.submitter.dataset;
  const target = event.submitter.dataset.name ? "" : fields.target;
  const score = {
    name,
    explanation: fields.explanation,
    ...(value.trim() !== "" && Number.isFinite(Number(value)) ? { value: Number(value) } : { label: value }),
    ...(target === "conversation"
      ? { conversation_id: form.dataset.conversation }
      : { trace_id: form.dataset.trace, span_id: target }),
  };
  const alert = form.querySelector("[role=alert]");
  event.submitter.disabled = true;
  try {
    const answer = await fetch("/api/scores", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(score),
    });
    if (answer.ok) return location.reload();
    alert.textContent = (await answer.json()).error;
  } catch {
    alert.textContent = "The sidecar did not answer.";
  }
  event.submitter.disabled = false;
});

addEventListener("hashchange", () => document.getElementById(location.hash.slice(1))?.setAttribute("open", ""));
