#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/measurement.h"
#include "protocol/spot_checks.h"
#include "spec/case/case.h"

// A request is a struct with a `kind`, a `Reply` type and JSON fields. It travels as one line, and so does
// its reply. A batch file is such lines, the first a Hello. Features keep their requests in headers of
// their own.
namespace opbench::protocol {

/// Raised when either program could misread the other.
inline constexpr int version = 2;

struct WorkerInfo {
  int protocol = 0;
  std::string opbench_commit;
  std::string libtorch_version, libtorch_build, libtorch_path;
  std::string device;       ///< With its index: "cpu", "cuda:0".
  std::string device_name;  ///< The CPU's or the GPU's model.
  int device_count = 0;     ///< GPUs that a GPU's worker sees. A CPU's does not wake the driver.
  Json device_facts = Json::object();
};
OPBENCH_JSON_FIELDS(WorkerInfo, protocol, opbench_commit, libtorch_version, libtorch_build, libtorch_path,
                    device, device_name, device_count, device_facts)

/// The first request to any worker.
struct Hello {
  static constexpr auto kind = "hello";
  using Reply = WorkerInfo;
  WorkerSetup setup;
};
OPBENCH_JSON_FIELDS(Hello, setup)

/// Checks cases against their operators' schemas. The reply has a message for each case that does not fit.
struct Resolve {
  static constexpr auto kind = "resolve";
  using Reply = std::vector<std::string>;
  std::vector<spec::Case> cases;
};
OPBENCH_JSON_FIELDS(Resolve, cases)

struct Measure {
  static constexpr auto kind = "measure";
  using Reply = Measurement;
  spec::Case subject;
  Settings settings;
  std::optional<SpotChecks> spot_checks;
};
OPBENCH_JSON_FIELDS(Measure, subject, settings, spot_checks)

/// What a worker replies in place of a result.
struct Failure {
  std::string message;
  bool bad_input = false;  ///< The user's flags or config are at fault.
  bool fatal = false;      ///< The worker cannot go on, as after a sticky device error.
};
OPBENCH_JSON_FIELDS(Failure, message, bad_input, fatal)

/// A request as it travels, and as a batch file holds it, without the line's end.
template <typename Request>
std::string request_line(const Request& request) {
  Json line = Json::object();
  line["kind"] = Request::kind;
  line["request"] = request;
  return to_line(line);
}

}  // namespace opbench::protocol
