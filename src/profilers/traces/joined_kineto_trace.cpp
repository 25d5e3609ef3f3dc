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

void JoinedKinetoTrace::add(Json part, std::int64_t pid) {
  Json events = std::move(part.at("traceEvents"));
  part.erase("traceEvents");
  part.erase("traceName");
  if (first_pid_ == 0) {
    first_pid_ = pid;
    facts_ = part;
  } else if (pid != last_pid_) {
    external_.restart();
    correlations_.restart();
  }
  last_pid_ = pid;
  const auto base = [](const Json& facts) { return facts.value("baseTimeNanoseconds", std::int64_t{0}); };
  const double later_us = static_cast<double>(base(part) - base(facts_)) / 1000;

  for (Json& event : events) {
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
  for (const auto& [key, value] : facts_.items()) out_ << ",\n" << to_line(key) << ": " << to_line(value);
  out_ << "}\n";
}

}  // namespace opbench::profilers
