// Getting a log's parts, which are in the page or in scripts beside it.

const PARTS_AT_ONCE = 6;

function loadScript(address) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.onload = script.onerror = () => {
      script.remove();
      script.part ? resolve(script.part) : reject(new Error("a part of the log is missing"));
    };
    script.src = address;
    document.head.append(script);
  });
}

async function unpackPart(log, number) {
  const address = `${log.folder}/${log.name}-${number}.js?${log.version}`;
  const letters = atob(log.parts[number].data || (await loadScript(address)));
  const bytes = new Uint8Array(letters.length);
  // Many times quicker than Uint8Array.from.
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

const textOfPart = async (log, number) => (await unpackPart(log, number)).text();

// In order, with a few on their way.
async function* eachPart(log, read) {
  for (let start = 0; start < log.parts.length; start += PARTS_AT_ONCE) {
    const some = log.parts.slice(start, start + PARTS_AT_ONCE);
    yield* await Promise.all(some.map((_, index) => read(log, start + index)));
  }
}

async function downloadLog(log) {
  const blobs = [];
  const blobOfPart = async (_, number) => (await unpackPart(log, number)).blob();
  for await (const blob of eachPart(log, blobOfPart)) blobs.push(blob);
  const link = document.createElement("a");
  const isWhole = !log.parts.length || log.parts[0].first === 1;
  link.download = `tfci-${log.folder.split("/").at(-1)}-${log.name}${isWhole ? "" : "-end"}.log`;
  link.href = URL.createObjectURL(new Blob(blobs, { type: "text/plain" }));
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}
