// Keeps the chart and the entry in the part of the screen that a phone's keyboard leaves free.
//
// A keyboard covers the page without making it smaller, so CSS alone cannot know of it.

const SHORT_HEIGHT_PX = 460;

export function fitAboveKeyboard() {
  const viewport = window.visualViewport;
  if (!viewport) return;

  const fit = () => {
    // Zooming in makes the visible part smaller too, but must not change the layout.
    const height = viewport.height * viewport.scale;
    const isShort = height < SHORT_HEIGHT_PX;
    document.documentElement.style.setProperty("--visible-height", `${height}px`);
    document.body.classList.toggle("short", isShort);
    // The phone has scrolled to show the field, which now fits with all that is above it.
    const isTyping = document.activeElement.matches("#entry input");
    if (isTyping && isShort && viewport.scale <= 1) scrollTo(0, 0);
  };
  viewport.addEventListener("resize", fit);
  fit();
}
