#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/settings.h"
#include "protocol/warning.h"

namespace opbench::protocol {

/// Samples in the order they were taken. Each clock's come from calls of their own.
struct Series {
  std::map<Clock, std::vector<double>> times;  ///< Milliseconds a call.
  std::vector<double> memory;                  ///< A device's peak in MiB, during the first clock's samples.

  /// Empty where that clock took none.
  const std::vector<double>& by(Clock clock) const;
};
void to_json(Json& json, const Series& series);
void from_json(const Json& json, Series& series);

/// What JSON calls a clock's samples: "time", "device_time" or "kernel_time".
std::string series_name(Clock clock);

struct PassMeasurement {
  Series warmup, measure;
  Clock metric = Clock::host;  ///< Which of the series `samples` gives. Never automatic.
  std::int64_t calls_per_sample = 1;
  std::optional<double> page_faults;    ///< Per call.
  std::optional<double> workspace_mib;  ///< What a GPU's BLAS library held, which `memory` leaves out.
  std::optional<double> flops, bytes;   ///< Per call, where a formula exists.
  /// What a roofline needs besides; ops/cost/counter.h explains them. Absent where they would add nothing.
  std::optional<double> bytes_read, bytes_in_place, unmasked_flops;
  std::optional<std::string> matrix_dtype;

  /// The series that summaries and verdicts use.
  const std::vector<double>& samples() const { return measure.by(metric); }
};
OPBENCH_JSON_FIELDS(PassMeasurement, warmup, measure, metric, calls_per_sample, page_faults, workspace_mib,
                    flops, bytes, bytes_read, bytes_in_place, unmasked_flops, matrix_dtype)

/// A GPU's state during the samples that were kept: its lowest frequencies, and every reason that it gave for
/// slowing down.
struct Frequencies {
  std::optional<double> core_mhz, memory_mhz;
  std::vector<std::string> throttle;
  std::int64_t retaken = 0;  ///< Samples that were thrown away because it was throttled.
};
OPBENCH_JSON_FIELDS(Frequencies, core_mhz, memory_mhz, throttle, retaken)

/// An input tensor as it was really built.
struct BuiltTensor {
  std::string dtype, device;
  std::vector<std::int64_t> shape, stride;
  bool requires_grad = false;
};
OPBENCH_JSON_FIELDS(BuiltTensor, dtype, device, shape, stride, requires_grad)

/// All that was learnt from timing one case.
struct Measurement {
  PassMeasurement forward, backward;  ///< A pass that was not timed has no samples.
  std::string implementation;
  std::optional<std::string>
      attention_backend;  ///< Which ran, if the call used scaled dot product attention.
  std::vector<BuiltTensor> inputs;
  std::optional<std::int64_t> input_sets;  ///< Under rotation.
  std::optional<double> first_call_ms;     ///< Of Python code, with its compiling and autotuning.
  std::optional<Frequencies> clocks;
  std::optional<std::string> profiler;  ///< The tool that the worker ran under, which inflates times.
  std::vector<Warning> warnings;

  PassMeasurement& of(Pass pass) { return pass == Pass::forward ? forward : backward; }
  const PassMeasurement& of(Pass pass) const { return pass == Pass::forward ? forward : backward; }
};
OPBENCH_JSON_FIELDS(Measurement, forward, backward, implementation, attention_backend, inputs, input_sets,
                    first_call_ms, clocks, profiler, warnings)

}  // namespace opbench::protocol
