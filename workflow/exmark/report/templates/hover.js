// Shows a mark's SVG title at once; without scripts the browser shows it after a pause.
const box = document.getElementById("hover");

function labelOf(mark) {
  const title = mark.querySelector(":scope > title");
  if (title) {
    mark.dataset.label = title.textContent;
    title.remove();
  }
  return mark.dataset.label;
}

function show(event) {
  const mark = event.target;
  const label = mark.ownerSVGElement && (labelOf(mark) || labelOf(mark.parentNode));
  box.hidden = !label;
  if (!label) return;
  box.textContent = label;
  const room = document.documentElement.clientWidth - box.offsetWidth - 4;
  box.style.left = `${Math.max(4, Math.min(event.clientX + 12, room))}px`;
  box.style.top = `${Math.max(4, event.clientY - box.offsetHeight - 8)}px`;
}

document.addEventListener("pointermove", show);
document.addEventListener("pointerdown", show);
