function hotLeaf(seed) {
  let text = "";
  for (let n = 0; n < 200; ++n) text += (seed * n) % 97;
  return text.length + JSON.stringify({ seed, text }).length;
}

function hotCaller(depth, seed) {
  return depth === 0 ? hotLeaf(seed) : hotCaller(depth - 1, seed + 1) + 1;
}

for (const end = Date.now() + 1000 * process.argv[2]; Date.now() < end; ) {
  for (let n = 0; n < 1000; ++n) hotCaller(8, n);
}
