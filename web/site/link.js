// A scene in the fragment of an address, which a browser sends to no server: `#open=NAME`, or `#scene=` and its deflated text in base64url.

const MOST_BYTES = 8 << 20;

const through = (bytes, stream) => new Blob([bytes]).stream().pipeThrough(stream);

export const fields = () => new URLSearchParams(location.hash.slice(1));

export async function pack(text) {
  const bytes = new Uint8Array(await new Response(through(text, new CompressionStream("deflate"))).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

// It throws if the link is damaged, or unpacks to more than any scene needs.
export function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
  let total = 0;
  const limit = new TransformStream({
    transform: (chunk, output) => ((total += chunk.length) > MOST_BYTES ? output.error() : output.enqueue(chunk)),
  });
  return new Response(through(bytes, new DecompressionStream("deflate")).pipeThrough(limit)).text();
}

// Has the address name this scene, and keeps its `backend`.
export function show(key, value) {
  const backend = fields().get("backend");
  history.replaceState(null, "", `#${new URLSearchParams({ [key]: value, ...(backend && { backend }) })}`);
}
