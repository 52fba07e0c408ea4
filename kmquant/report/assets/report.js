const clamp = (value, limit) => Math.max(-limit, Math.min(limit, value));

// Dragging moves the divider; once zoomed in, it pans, unless it starts on the divider.
function compare(figure) {
  const [view, split, zoom, output] = [".window", ".split", ".zoom", "output"].map((name) =>
    figure.querySelector(name),
  );
  const [width, height] = ["--width", "--height"].map((name) => figure.style.getPropertyValue(name));
  let x = 0, y = 0; // the view's offset from the image's middle, in shares of the image
  let drag = null;

  const show = () => {
    const scale = 2 ** zoom.value;
    const limit = (1 - 1 / scale) / 2;
    [x, y] = [clamp(x, limit), clamp(y, limit)];
    for (const image of view.querySelectorAll("img")) {
      image.style.transform = `scale(${scale}) translate(${100 * x}%, ${100 * y}%)`;
    }
    const size = scale * Math.min(view.clientWidth / width, view.clientHeight / height);
    view.style.setProperty("--split", `${split.value}%`);
    view.classList.toggle("zoomed", scale > 1);
    view.classList.toggle("enlarged", size * devicePixelRatio >= 2);
    output.value = `${Math.round(100 * size)}%`;
  };
  const share = (event) => (event.clientX - view.getBoundingClientRect().left) / view.clientWidth;

  view.onpointerdown = (event) => {
    const onDivider = Math.abs(share(event) - split.value / 100) * view.clientWidth < 16;
    drag = { pans: zoom.value > 0 && !onDivider, last: event };
    view.setPointerCapture(event.pointerId);
  };
  view.onpointermove = (event) => {
    if (!drag) return;
    if (drag.pans) {
      x += (event.clientX - drag.last.clientX) / view.clientWidth / 2 ** zoom.value;
      y += (event.clientY - drag.last.clientY) / view.clientHeight / 2 ** zoom.value;
    } else {
      split.value = 100 * share(event);
    }
    drag.last = event;
    show();
  };
  view.onpointerup = view.onpointercancel = () => (drag = null);
  figure.oninput = show;
  new ResizeObserver(show).observe(view);
  show();
}

document.querySelectorAll(".compare").forEach(compare);

// Each file of a batch is a tbody. Its pictures stay in a template until it is opened.
const table = document.querySelector("table");
const files = table ? [...table.tBodies] : [];

function toggle(file) {
  const [row, opened] = file.rows;
  row.ariaExpanded = !opened;
  if (opened) return opened.remove();
  const cell = file.insertRow().insertCell();
  cell.colSpan = row.cells.length;
  cell.append(file.querySelector("template").content.cloneNode(true));
  compare(cell.firstElementChild);
}

const comparable = files.filter((file) => file.querySelector("template"));
for (const file of comparable) {
  file.rows[0].onclick = () => toggle(file);
  file.rows[0].onkeydown = (event) => void (event.key === "Enter" && toggle(file));
}
if (comparable.length) toggle(comparable[0]);

const filters = document.querySelectorAll("nav button");
for (const filter of filters) {
  filter.onclick = () => {
    for (const other of filters) other.ariaPressed = other === filter;
    for (const file of files) file.hidden = filter.value && file.className !== filter.value;
  };
}

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

for (const heading of document.querySelectorAll("th")) {
  heading.onclick = () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    files.sort((first, second) => {
      const [a, b] = [first, second].map((file) => file.rows[0].cells[heading.cellIndex]);
      const order = a.dataset.value
        ? a.dataset.value - b.dataset.value
        : byName(a.textContent, b.textContent);
      return sign * (order || 0);
    });
    table.append(...files);
  };
}
