"use strict";

// An address in an output is fetched only when the reader presses the button, which names the hosts.
function offerLinkedImages(button) {
  const images = [...document.querySelectorAll("img[data-src]")].filter((image) => URL.canParse(image.dataset.src));
  const hosts = [...new Set(images.map((image) => new URL(image.dataset.src).host))];
  button.textContent = `Load linked images from ${hosts.length > 2 ? `${hosts.length} hosts` : hosts.join(" and ")}`;
  button.title = hosts.join(", ");
  button.hidden = !images.length;
  button.addEventListener("click", () => {
    for (const image of images) {
      const placeholder = image.nextElementSibling;
      image.addEventListener("error", () => {
        placeholder.textContent = "Image not available";
        [image.hidden, placeholder.hidden] = [true, false];
      });
      image.src = image.dataset.src;
      [image.hidden, placeholder.hidden] = [false, true];
    }
    button.hidden = true;
  });
}

document.querySelectorAll("#images").forEach(offerLinkedImages);
