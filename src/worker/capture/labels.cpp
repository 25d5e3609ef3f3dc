#include "worker/capture/labels.h"

#include "protocol/capture.h"

namespace opbench::capture {
namespace {

std::string label_of(const std::string& text) {
  std::string label = "[param|" + text + "]";
  for (char& c : label) c = protocol::plain_in_trace(c);
  return label;
}

/// Variants share their baseline's id, and may share its operator too.
std::string name_in_label(const spec::Case& c) {
  return c.op_name + '|' + c.id + (c.variant ? '@' + c.variant->name : "");
}

void open_label(std::optional<at::RecordFunction>& label, std::string name) {
  if (label.emplace(at::RecordScope::USER_SCOPE).isActive()) label->before(std::move(name));
}

}  // namespace

std::string call_label(const spec::Case& c, timing::Phase phase, protocol::Pass pass) {
  return label_of(name_in_label(c) + '|' + name_of(phase) + '|' + name_of(pass));
}

Labels::~Labels() { close(); }

void Labels::open(const std::string& device) {
  open_label(run_, label_of(device));
  open_label(case_, label_of(name_in_label(subject_)));
  at::enableRecordFunction(false);
}

void Labels::close() {
  at::enableRecordFunction(true);
  case_.reset();
  run_.reset();
}

void Labels::begin(timing::Phase phase, protocol::Pass pass) {
  at::enableRecordFunction(true);
  open_label(call_, call_label(subject_, phase, pass));
}

void Labels::end() {
  call_.reset();
  at::enableRecordFunction(false);
}

}  // namespace opbench::capture
