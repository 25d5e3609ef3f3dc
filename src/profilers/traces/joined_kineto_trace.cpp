#include <utility>

#include "profilers/traces/joined_trace.h"

namespace opbench::profilers {

JoinedKinetoTrace::JoinedKinetoTrace(std::ostream& out, IdShift& records) : out_(out), records_(records) {
  out_ << "{\"traceEvents\": [";
}

void JoinedKinetoTrace::write(const Json& event) {
  out_ << std::exchange(separator_, ",\n") << to_line(event);
}

void JoinedKinetoTrace::renumber(Json& event, std::int64_t pid) {
  const auto field = [](Json& object, const char* key) {
    return object.contains(key) ? &object[key] : nullptr;
  };
  // A process's id is also that of its main thread.
  if (event["pid"] == pid) {
    event["pid"] = first_pid_;
    if (Json* thread = field(event, "tid"); thread != nullptr && *thread == pid) *thread = first_pid_;
  }
  if (Json* flow = field(event, "id"); flow != nullptr && event.value("cat", "") == "ac2g")
    correlations_.apply(*flow);
  Json* args = field(event, "args");
  if (args == nullptr) return;
  if (Json* id = field(*args, "Record function id")) records_.apply(*id);
  if (Json* id = field(*args, "External id")) external_.apply(*id);
  if (Json* id = field(*args, "correlation")) correlations_.apply(*id);
}

void JoinedKinetoTrace::add(const trace::Timeline& part, std::int64_t pid) {
  if (first_pid_ == 0) {
    first_pid_ = pid;
    header_ = part.header_json;
    header_.erase("traceName");
  } else if (pid != last_pid_) {
    external_.restart();
    correlations_.restart();
  }
  last_pid_ = pid;
  const auto base = [](const TraceHeader& header) {
    const auto found = header.find("baseTimeNanoseconds");
    return found == header.end() ? 0 : std::stoll(found->second);
  };
  const double later_us = static_cast<double>(base(part.header_json) - base(header_)) / 1000;

  for (const std::string& text : part.event_json) {
    Json event = Json::parse(text);
    // Kineto's notes on its own recording window lie in processes with names.
    if (!event.contains("pid") || event["pid"].is_string()) continue;
    renumber(event, pid);
    if (later_us != 0 && event.contains("ts")) event["ts"] = event["ts"].get<double>() + later_us;
    if (event.value("ph", "") == "M") {
      if (metadata_.insert(to_line(Json::array({event["name"], event["pid"], event["tid"]}))).second)
        write(event);
    } else if (event.value("cat", "") == "user_annotation" && is_run_label(event.value("name", ""))) {
      if (run_label_.is_null()) run_label_ = event;
      run_label_["dur"] = event.value("ts", 0.0) + event.value("dur", 0.0) - run_label_.value("ts", 0.0);
    } else {
      write(event);
    }
  }
}

void JoinedKinetoTrace::finish() {
  if (!run_label_.is_null()) write(run_label_);
  out_ << "\n]";
  for (const auto& [key, value] : header_) out_ << ",\n" << to_line(key) << ": " << value;
  out_ << "}\n";
}

}  // namespace opbench::profilers
