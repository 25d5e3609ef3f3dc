#pragma once

#include <ATen/record_function.h>

#include <optional>
#include <string>

#include "runtime/timing/observer.h"
#include "spec/case/case.h"

namespace opbench::capture {

/// PARAM's "[param|OP|ID|measure|forward]".
std::string call_label(const spec::Case& c, timing::Phase phase, protocol::Pass pass);

/// Shows libtorch's observers a case's calls under PARAM's labels, and hides all that lies between the calls.
class Labels : public timing::Observer {
 public:
  explicit Labels(const spec::Case& c) : subject_(c) {}
  ~Labels() override;

  /// Opens the labels of the run and of the case. Observers must be on by now.
  void open(const std::string& device);
  void close();

  void begin(timing::Phase phase, protocol::Pass pass) override;
  void end() override;

 private:
  const spec::Case& subject_;
  std::optional<at::RecordFunction> run_, case_, call_;
};

}  // namespace opbench::capture
