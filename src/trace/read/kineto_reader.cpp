#include "trace/read/kineto_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "text/json.h"
#include "trace/read/dtypes.h"

namespace opbench::trace {
namespace {

constexpr std::string_view module_prefix = "nn.Module: ";

std::optional<SpanKind> kind_of(std::string_view category) {
  using enum SpanKind;
  if (category == "cpu_op" || category == "Operator" || category.empty()) return op;
  if (category == "user_annotation") return label;
  if (category.ends_with("_runtime") || category.ends_with("_driver") || category == "Runtime") return launch;
  if (category == "kernel" || category == "Kernel" || category == "mtia_ccp_events") return kernel;
  if (category == "gpu_memcpy" || category == "Memcpy") return copy;
  if (category == "gpu_memset" || category == "Memset") return fill;
  if (category == "python_function") return module;
  return std::nullopt;
}

/// Categories whose spans repeat others or describe the recording, so that leaving them out loses no work.
bool holds_no_work(std::string_view category) {
  constexpr std::array names{
      "gpu_user_annotation",  "cuda_sync", "Trace", "overhead", "cuda_profiler_range", "cpu_instant_event",
      "external_correlation", "cuda_event"};
  return std::ranges::count(names, category) > 0;
}

/// The collective behind an operator that moves data through peer memory with kernels of its own, and not
/// through a process group: PyTorch's symmetric memory, and vLLM's custom all-reduce. Empty for any other.
std::string peer_memory_collective(std::string_view op) {
  if (!op.starts_with("symm_mem::") && !op.starts_with("_C_custom_ar::")) return {};
  if (op.find("fused_") != std::string_view::npos) return {};  // Its time is mostly a matrix product's.
  for (const char* name : {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast"}) {
    if (op.find(name) != std::string_view::npos) return name;
  }
  return {};
}

/// "Linear" for "Linear_12".
std::string_view module_class(std::string_view instance) {
  const std::size_t last = instance.find_last_not_of("0123456789");
  return last != std::string_view::npos && instance[last] == '_' ? instance.substr(0, last) : instance;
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

/// The size of the tensors that an event lists as its inputs, or of the first of them.
std::optional<std::int64_t> input_bytes(std::string_view dims_text, std::string_view types_text,
                                        bool first_only) {
  const Json dims = Json::parse(dims_text, nullptr, false), types = Json::parse(types_text, nullptr, false);
  if (!dims.is_array() || !types.is_array() || dims.empty() || dims.size() != types.size())
    return std::nullopt;
  std::int64_t total = 0;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const spec::Dtype* dtype = types[i].is_string() ? recorded_dtype(types[i].get<std::string>()) : nullptr;
    if (dtype == nullptr && first_only && i + 1 < dims.size()) continue;
    if (dtype == nullptr) return std::nullopt;
    std::optional<std::int64_t> bytes = dtype->bytes;
    for (const Json& size : dims[i]) {
      bytes = bytes && size.is_number_integer() ? product_of(*bytes, size.get<std::int64_t>()) : std::nullopt;
    }
    if (!bytes || __builtin_add_overflow(total, *bytes, &total)) return std::nullopt;
    if (first_only) break;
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
  } else if (key == "opbench_times") {
    slowed_ = json_.scalar() == "slowed";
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
                                           .flows = name == "fwdbwd"      ? &timeline_.backward_flows
                                                    : name == "async_npu" ? &npu_launches_
                                                                          : nullptr};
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
      if (of.mixed && event_.npu_task) return add_span(SpanKind::kernel);
      add_span(of.mixed && !names_an_operator(event_.name) ? SpanKind::label : *of.kind);
    } else if (event_.phase == 'X') {
      ++of.dropped_spans;
    } else if (event_.start && of.flows != nullptr) {
      Flow& flow = (*of.flows)[event_.flow];
      (event_.phase == 's' ? flow.from : flow.to) = Flow::End{thread_number(), *event_.start};
    }
  });
}

void KinetoReader::read_event() {
  Event& e = event_;
  for (std::string* text :
       {&e.name, &e.process, &e.thread, &e.dims, &e.types, &e.strides, &e.values, &e.module_path})
    text->clear();
  e.phase = 0;
  e.category = nullptr;
  e.start = e.duration = std::nullopt;
  e.flow = e.record_function = e.correlation = 0;
  e.npu_task = false;
  e.span = {};
  collective_.reset();
  bool wanted = true;  // Many events are only counted.
  json_.object([&](Key key) {
    if (key == "ph") {
      const std::string_view phase = json_.string();
      e.phase = phase.empty() ? '?' : phase[0];
    } else if (key == "cat") {
      e.category = &category(json_.scalar());
      wanted = e.category->kind || e.category->flows != nullptr;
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
  } else if (key == "Input type" && (keep_inputs_ || !event_.name.starts_with("aten::"))) {
    event_.types = as_json();
  } else if (keep_inputs_ && key == "Input Strides") {
    event_.strides = as_json();
  } else if (keep_inputs_ && key == "Concrete Inputs") {
    event_.values = as_json();
  } else if (key == "Module path") {
    event_.module_path = json_.scalar();
  } else if (key == "Task Type") {
    event_.npu_task = !json_.scalar().empty();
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
  // Kineto writes 0 for both times of an event whose record it lost.
  if (!event_.start || !event_.duration || *event_.duration < Nanoseconds(0) ||
      (event_.start->count() == 0 && event_.duration->count() == 0)) {
    ++timeless_;
    return;
  }
  Span& span = timeline_.spans.emplace_back(event_.span);
  span.kind = kind;
  span.start = *event_.start;
  span.duration = *event_.duration;
  span.id = span.is_call() ? event_.record_function : event_.correlation;
  std::string_view name = event_.name;
  if (kind == SpanKind::module) {
    name.remove_prefix(module_prefix.size());
    span.details = timeline_.names.add(module_class(name));
    if (!event_.module_path.empty()) name = event_.module_path;
  } else if (keep_inputs_ && !event_.types.empty()) {
    const auto or_null = [](const std::string& json) { return json.empty() ? "null" : json.c_str(); };
    span.details = timeline_.names.add(
        fmt::format("[{},{},{}]", event_.types, or_null(event_.strides), or_null(event_.values)));
  }
  span.name = timeline_.names.add(name);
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
    timeline_.collectives.push_back({event_.name, input_bytes(event_.dims, event_.types, false)});
    calls_without_group_.push_back(span.collective = next);
  } else if (std::string name = peer_memory_collective(event_.name); span.is_call() && !name.empty()) {
    timeline_.collectives.push_back({.name = std::move(name),
                                     .bytes = input_bytes(event_.dims, event_.types, true),
                                     .peer_memory = true});
    calls_without_group_.push_back(span.collective = next);
  }
}

/// Ascend's profiler has no launch events and no correlation ids, but an arrow from each operator to its
/// task.
void KinetoReader::add_npu_launches() {
  std::map<std::pair<std::uint32_t, Nanoseconds>, std::int64_t> by_task;
  for (const auto& [id, flow] : npu_launches_) {
    if (!flow.from || !flow.to) continue;
    const std::int64_t correlation = by_task[{flow.to->thread, flow.to->time}] =
        -1 - std::ssize(timeline_.spans);
    timeline_.spans.push_back(
        {.start = flow.from->time, .id = correlation, .thread = flow.from->thread, .kind = SpanKind::launch});
  }
  if (by_task.empty()) return;
  for (Span& span : timeline_.spans) {
    if (const auto task = by_task.find({span.thread, span.start}); span.on_gpu() && task != by_task.end())
      span.id = task->second;
  }
}

Timeline KinetoReader::finish(const std::string& file, std::vector<std::string>& warnings) {
  // Their group's size is known only where all groups have the same.
  if (timeline_.world_size) group_sizes_.insert(*timeline_.world_size);
  for (const Index index : calls_without_group_) {
    Collective& call = timeline_.collectives[index];
    if (group_sizes_.size() == 1) call.group_size = *group_sizes_.begin();
    if (call.name.find("gather") == std::string::npos) continue;
    // It lists only this rank's part of what is gathered.
    call.bytes = call.bytes && call.group_size ? product_of(*call.bytes, *call.group_size) : std::nullopt;
  }
  for (const auto& [name, each] : categories_) {
    timeline_.events_by_category[name] = each.events;
    if (each.dropped_spans == 0 || holds_no_work(name)) continue;
    warnings.push_back(
        fmt::format("{}: left out {} spans of the unknown category \"{}\"", file, each.dropped_spans, name));
  }
  timeline_.slowed = slowed_ && std::ranges::none_of(timeline_.spans, &Span::on_gpu);
  if (timeline_.slowed) {
    warnings.push_back(
        file +
        ": its times are from the step that was recorded in full, which slows small operators and Python. "
        "For true times, let record_traces see one more such step");
  }
  if (timeless_ > 0) {
    warnings.push_back(fmt::format("{}: left out {} spans with no valid start or duration", file, timeless_));
  }
  add_npu_launches();
  nest(timeline_, file, warnings);
  return std::move(timeline_);
}

}  // namespace opbench::trace
