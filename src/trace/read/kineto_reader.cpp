#include "trace/read/kineto_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "text/json.h"
#include "trace/read/dtypes.h"

namespace opbench::trace {
namespace {

constexpr std::string_view module_prefix = "nn.Module: ";

std::optional<SpanKind> kind_of(std::string_view category) {
  using enum SpanKind;
  if (category == "cpu_op" || category == "Operator" || category.empty()) return op;
  if (category == "user_annotation") return label;
  if (category == "cuda_runtime" || category == "cuda_driver" || category == "Runtime") return launch;
  if (category == "kernel" || category == "Kernel") return kernel;
  if (category == "gpu_memcpy" || category == "Memcpy") return copy;
  if (category == "gpu_memset" || category == "Memset") return fill;
  if (category == "python_function") return module;
  return std::nullopt;
}

/// Old files have one category for labels too. Operators have a namespace, or are autograd nodes.
bool names_an_operator(const std::string& name) {
  return name.find("::") != std::string::npos || name.find("Backward") != std::string::npos;
}

std::optional<std::int64_t> product_of(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product)) return std::nullopt;
  return product;
}

/// The size of the tensors that an event lists as its inputs.
std::optional<std::int64_t> input_bytes(std::string_view dims_text, std::string_view types_text) {
  const Json dims = Json::parse(dims_text, nullptr, false), types = Json::parse(types_text, nullptr, false);
  if (!dims.is_array() || !types.is_array() || dims.empty() || dims.size() != types.size())
    return std::nullopt;
  std::int64_t total = 0;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const spec::Dtype* dtype = types[i].is_string() ? recorded_dtype(types[i].get<std::string>()) : nullptr;
    if (dtype == nullptr) return std::nullopt;
    std::optional<std::int64_t> bytes = dtype->bytes;
    for (const Json& size : dims[i]) {
      bytes = bytes && size.is_number_integer() ? product_of(*bytes, size.get<std::int64_t>()) : std::nullopt;
    }
    if (!bytes || __builtin_add_overflow(total, *bytes, &total)) return std::nullopt;
  }
  return total;
}

}  // namespace

bool KinetoReader::read_header(Key key) {
  if (key == "distributedInfo") {
    read_distributed_info();
  } else if (key == "deviceProperties") {
    json_.array([&] {
      json_.object([&](Key field) {
        if (field != "name") return json_.skip();
        timeline_.device = json_.scalar();
      });
    });
  } else if (key == "INFO" || key == "WARNING" || key == "ERROR") {
    json_.skip(/*loose=*/true);
  } else {
    return false;
  }
  return true;
}

void KinetoReader::read_distributed_info() {
  if (json_.peek() != '{') return json_.skip();
  json_.object([&](Key key) {
    if (key == "rank") {
      timeline_.rank = to_integer(json_.scalar());
    } else if (key == "world_size") {
      timeline_.world_size = to_integer(json_.scalar());
    } else if (key == "backend") {
      timeline_.backend = json_.scalar();
    } else if (key == "pg_config" && json_.peek() == '[') {
      json_.array([&] {
        json_.object([&](Key field) {
          if (field != "pg_size" && field != "group_size") return json_.skip();
          if (const auto size = to_integer(json_.scalar())) group_sizes_.insert(*size);
        });
      });
    } else {
      json_.skip();
    }
  });
}

KinetoReader::Category& KinetoReader::category(std::string_view name) {
  if (const auto known = categories_.find(name); known != categories_.end()) return known->second;
  return categories_[std::string(name)] = {.kind = kind_of(name),
                                           .mixed = name == "Operator" || name.empty(),
                                           .backward_flow = name == "fwdbwd"};
}

void KinetoReader::read_events(bool keep_json) {
  json_.array([&] {
    if (keep_json)
      timeline_.event_json.push_back(json_.echo([this] { read_event(); }));
    else
      read_event();
    Category& of = event_.category != nullptr ? *event_.category : category("");
    ++of.events;
    if (event_.phase == 'X' && of.kind) {
      if (of.kind == SpanKind::module && !event_.name.starts_with(module_prefix)) return;
      add_span(of.mixed && !names_an_operator(event_.name) ? SpanKind::label : *of.kind);
    } else if (event_.start && of.backward_flow) {
      BackwardFlow& flow = timeline_.flows[event_.flow];
      (event_.phase == 's' ? flow.forward : flow.backward) =
          BackwardFlow::End{thread_number(), *event_.start};
    }
  });
}

void KinetoReader::read_event() {
  Event& e = event_;
  for (std::string* text : {&e.name, &e.process, &e.thread, &e.dims, &e.types}) text->clear();
  e.phase = 0;
  e.category = nullptr;
  e.start = e.duration = std::nullopt;
  e.flow = e.record_function = e.correlation = 0;
  e.span = {};
  collective_.reset();
  bool wanted = true;  // Many events are only counted.
  json_.object([&](Key key) {
    if (key == "ph") {
      const std::string_view phase = json_.string();
      e.phase = phase.empty() ? '?' : phase[0];
    } else if (key == "cat") {
      e.category = &category(json_.scalar());
      wanted = e.category->kind || e.category->backward_flow;
    } else if (key == "name") {
      const std::string_view name = json_.label("pid");
      if (wanted) e.name += name;
    } else if (wanted && key == "pid") {
      e.process += json_.scalar();
    } else if (wanted && key == "tid") {
      e.thread += json_.scalar();
    } else if (wanted && key == "ts") {
      e.start = from_microseconds(json_.scalar());
    } else if (wanted && key == "dur") {
      e.duration = from_microseconds(json_.scalar());
    } else if (key == "id" && e.phase != 'X' && wanted) {
      e.flow = to_integer(json_.scalar()).value_or(0);
    } else if (key == "args" && json_.peek() == '{') {
      json_.object([this](Key name) { read_argument(name); });
    } else {
      json_.scalar();
    }
  });
}

void KinetoReader::read_argument(Key key) {
  const auto number = [this](std::int64_t otherwise) {
    return to_integer(json_.scalar()).value_or(otherwise);
  };
  const auto as_json = [this] { return json_.echo([this] { json_.skip(); }); };
  if (key == "External id" || key == "external id") {
    event_.span.external_id = number(0);
  } else if (key == "Record function id") {
    event_.record_function = number(0);
  } else if (key == "correlation") {
    event_.correlation = number(0);
  } else if (key == "Sequence number") {
    event_.span.sequence = number(-1);
  } else if (key == "Fwd thread id") {
    event_.span.backward = number(0) != 0;
  } else if (key == "Input Dims" || key == "Input dims") {
    event_.dims = as_json();
  } else if (key == "Input type" && (event_.name.empty() || event_.name.starts_with("gloo:"))) {
    event_.types = as_json();
  } else if (key == "Process Group Description") {
    json_.skip_or_blank();
  } else if (!read_collective_argument(key)) {
    json_.scalar();
  }
}

bool KinetoReader::read_collective_argument(Key key) {
  const auto arguments = [this]() -> CollectiveArguments& {
    return collective_ ? *collective_ : collective_.emplace(CollectiveArguments{});
  };
  if (key == "Collective name") {
    arguments().call.name = json_.scalar();
  } else if (key == "In msg nelems" || key == "Out msg nelems") {
    const auto elements = to_integer(json_.scalar());
    arguments().elements = std::max(arguments().elements, elements);
  } else if (key == "dtype") {
    arguments().dtype = json_.scalar();
  } else if (key == "Group size") {
    arguments().call.group_size = to_integer(json_.scalar());
  } else if (key == "Process Group Name") {
    arguments().call.group_name = json_.scalar();
  } else {
    return false;
  }
  return true;
}

std::uint32_t KinetoReader::thread_number() {
  std::vector<Thread>& threads = timeline_.threads;
  if (threads.empty() || threads[last_thread_].name != event_.thread ||
      threads[last_thread_].process != event_.process) {
    last_thread_ = thread_keys_.add(event_.process + '\n' + event_.thread) - 1;
    if (last_thread_ == threads.size()) threads.push_back({event_.process, event_.thread});
  }
  return last_thread_;
}

void KinetoReader::add_span(SpanKind kind) {
  if (event_.name == std::string_view("[memory]")) return;
  if (!event_.start || !event_.duration || *event_.duration < Nanoseconds(0)) {
    ++timeless_;
    return;
  }
  Span& span = timeline_.spans.emplace_back(event_.span);
  span.kind = kind;
  span.start = *event_.start;
  span.duration = *event_.duration;
  span.id = span.is_call() ? event_.record_function : event_.correlation;
  span.name = timeline_.names.add(
      std::string_view(event_.name).substr(kind == SpanKind::module ? module_prefix.size() : 0));
  if (!event_.dims.empty()) span.shapes = timeline_.names.add(event_.dims);
  span.thread = thread_number();
  span.backward |= kind == SpanKind::op && event_.name.starts_with("autograd::engine::evaluate_function");
  add_collective(span);
}

void KinetoReader::add_collective(Span& span) {
  const auto next = static_cast<Index>(timeline_.collectives.size());
  if (collective_ && !collective_->call.name.empty()) {
    const spec::Dtype* dtype = recorded_dtype(collective_->dtype);
    if (dtype != nullptr && collective_->elements)
      collective_->call.bytes = product_of(*collective_->elements, dtype->bytes);
    timeline_.collectives.push_back(collective_->call);
    span.collective = next;
  } else if (span.is_call() && event_.name.starts_with("gloo:")) {
    timeline_.collectives.push_back({event_.name, input_bytes(event_.dims, event_.types)});
    gloo_calls_.push_back(span.collective = next);
  }
}

Timeline KinetoReader::finish(const std::string& file, std::vector<std::string>& warnings) {
  // A Gloo event does not name its group, so the size is known only where all groups have the same.
  if (timeline_.world_size) group_sizes_.insert(*timeline_.world_size);
  for (const Index index : gloo_calls_) {
    Collective& call = timeline_.collectives[index];
    if (group_sizes_.size() == 1) call.group_size = *group_sizes_.begin();
    if (call.name.find("gather") == std::string::npos) continue;
    // It lists only this rank's part of what is gathered.
    call.bytes = call.bytes && call.group_size ? product_of(*call.bytes, *call.group_size) : std::nullopt;
  }
  for (const auto& [name, each] : categories_) timeline_.events_by_category[name] = each.events;
  if (timeless_ > 0) {
    warnings.push_back(fmt::format("{}: left out {} spans with no valid start or duration", file, timeless_));
  }
  nest(timeline_, file);
  return std::move(timeline_);
}

}  // namespace opbench::trace
