// The page of one solved question.

unpack("trace").then((trace) => {
  document.getElementById("problem").append(h("div", problemView(trace)));
  document.getElementById("work").append(traceView(trace));
  document.body.dataset.ready = "true";
});
