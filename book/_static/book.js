// Whatever is cut off at the side says that it scrolls, and can be scrolled with the keyboard.
addEventListener("DOMContentLoaded", () => {
  const boxes = ".pst-scrollable-table-container, .text_html, .formula, #heatmap";
  for (const box of document.querySelectorAll(`.bd-article :is(${boxes})`)) {
    const hint = document.createElement("div");
    hint.className = "scroll-hint";
    hint.textContent = "Scroll sideways for more →";
    hint.ariaHidden = true;
    const check = () => {
      const cutOff = box.scrollWidth > box.clientWidth + 1;
      if (cutOff) box.before(hint);
      else hint.remove();
      if (cutOff && !box.querySelector("[tabindex]")) box.tabIndex = 0;
    };
    const soon = () => requestAnimationFrame(check);
    new ResizeObserver(soon).observe(box);
    new MutationObserver(soon).observe(box, { childList: true });
  }
});

// Paper is white, so print in the light colours.
addEventListener("beforeprint", () => {
  const { dataset } = document.documentElement;
  const chosen = dataset.theme;
  dataset.theme = "light";
  addEventListener("afterprint", () => (dataset.theme = chosen), { once: true });
});

// A page in a local folder may not read other pages, so search results there have no excerpts.
if (location.protocol === "file:") DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = false;

// The theme leaves the book's title outside any landmark, where screen readers skip it.
addEventListener("DOMContentLoaded", () => {
  const sidebar = document.querySelector(".sidebar-primary-items__start");
  if (sidebar) Object.assign(sidebar, { role: "region", ariaLabel: "The book" });
});
