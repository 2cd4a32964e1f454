function awaitReply() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); }
function checkout() { console.log("stuck"); awaitReply(); }
checkout();
