// What Python calls, through ctypes. python/opbench/_host/library.py declares the same functions.

#include "opbench/measure.h"
#include "ops/hosted/code.h"
#include "spec/case/device.h"
#include "text/json.h"
#include "worker/program.h"
#include "worker/server.h"

namespace opbench {

OPBENCH_JSON_FIELDS(MeasureOptions, device, exec_mode, warm_cache, backward, cuda_graph, warmup, iteration,
                    max_time, seed)
OPBENCH_JSON_FIELDS(Timing, samples, median, low, high)
OPBENCH_JSON_FIELDS(Timings, forward, backward, warnings)

extern "C" int opbench_run_worker(int argc, char** argv) { return worker::run_program(argc, argv); }

extern "C" worker::Server* opbench_open_server() { return new worker::Server; }
extern "C" void opbench_close_server(worker::Server* server) { delete server; }
extern "C" PyObject* opbench_answer(worker::Server* server, const char* line) {
  return hosted::for_python([=] { return hosted::Object(to_line(server->answer(line))); });
}

/// Times a `Call` in the caller's process. The options and the result are JSON.
extern "C" PyObject* opbench_measure(PyObject* call, const char* options_json, int grad_mode) {
  return hosted::for_python([=] {
    const auto options = Json::parse(options_json).get<MeasureOptions>();
    const hosted::Code code(hosted::Object::borrow(call));
    Workload workload{.grad_mode = grad_mode != 0, .writes_detected = true, .holds_arguments = true};
    code.attach(workload);
    code.rehearse(workload, {.seed = options.seed,
                             .backward = options.backward,
                             .retain_graph = options.exec_mode != "discrete" || options.cuda_graph,
                             .on_cpu = spec::device_type(options.device) == "cpu",
                             .keeps_switches = false});
    Json result = measure(workload, options);
    write_field(result, "first_call_ms", workload.first_call_ms);
    return hosted::Object(to_line(result));
  });
}

}  // namespace opbench
