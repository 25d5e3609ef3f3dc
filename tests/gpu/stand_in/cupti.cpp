// CUPTI's activity records, for Kineto.
//
// Kineto drops a record that lies outside its session by the real clock, and virtual time may run faster. So
// while it records, each burst of kernels is placed at the real time of its first launch, with its virtual
// lengths, and a host that waits for the card really waits until the burst would be over.

#include <cupti.h>
#include <pthread.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <set>
#include <utility>
#include <variant>

#include "tests/gpu/stand_in/card.h"

namespace stand_in {
namespace {

/// Its times are real nanoseconds until it is delivered.
using Record = std::variant<CUpti_ActivityAPI, CUpti_ActivityExternalCorrelation, CUpti_ActivityKernel10>;
constexpr std::size_t record_bytes = std::max(sizeof(CUpti_ActivityKernel10), sizeof(CUpti_ActivityAPI));

/// One moment by both the real clock and the one that Kineto gave.
struct Moment {
  Time real;
  std::uint64_t ticks;
};

struct Profiler {
  std::set<CUpti_ActivityKind> enabled;
  std::map<CUpti_ExternalCorrelationKind, std::vector<std::uint64_t>> external_ids;
  std::vector<Record> records;
  std::uint32_t correlations = 0;
  std::optional<Time> burst_offset;  ///< From virtual to real time.
  Time real_end{};

  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  CUpti_TimestampCallbackFunc timestamp = nullptr;
  std::optional<Moment> first;
  std::uint8_t* buffer = nullptr;
  std::size_t buffer_bytes = 0;

  bool records_kernels() const { return enabled.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL); }

  /// Read again if the thread was interrupted in between.
  Moment now() const {
    for (;;) {
      const Moment moment{real_time(), timestamp()};
      if (real_time() - moment.real < 5us) return moment;
    }
  }

  void add(const Record& record) {
    std::size_t most_records = 0;
    if (!buffer) request(&buffer, &buffer_bytes, &most_records);
    records.push_back(record);
  }

  void deliver() {
    if (!buffer) return;
    const Moment last = now();
    const double ticks_per_ns =
        static_cast<double>(last.ticks - first->ticks) / (last.real - first->real).count();
    const auto to_ticks = [&](std::uint64_t real) {
      return last.ticks + std::llround((Time(real) - last.real).count() * ticks_per_ns);
    };
    std::size_t used = 0, most_records = 0;
    for (Record& record : records) {
      if (used + record_bytes > buffer_bytes) {
        complete(nullptr, 0, buffer, buffer_bytes, std::exchange(used, 0));
        request(&buffer, &buffer_bytes, &most_records);
      }
      const auto write = [&](auto fields) {
        if constexpr (requires { fields.start; }) {
          fields.start = to_ticks(fields.start);
          fields.end = to_ticks(fields.end);
        }
        std::memcpy(buffer + used, &fields, sizeof fields);
      };
      std::visit(write, record);
      used += record_bytes;
    }
    records.clear();
    complete(nullptr, 0, std::exchange(buffer, nullptr), buffer_bytes, used);
  }
};

Profiler& profiler() {
  static auto* const only = new Profiler;
  return *only;
}

}  // namespace

std::uint32_t trace_launch(bool of_graph) {
  Profiler& p = profiler();
  if (!p.records_kernels()) return 0;
  const std::uint32_t correlation = ++p.correlations;
  for (const auto& [kind, ids] : p.external_ids) {
    if (ids.empty()) continue;
    p.add(CUpti_ActivityExternalCorrelation{.kind = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                            .externalKind = kind,
                                            .externalId = ids.back(),
                                            .correlationId = correlation});
  }
  const Time now = real_time();
  if (!p.burst_offset) p.burst_offset = now - card().host;
  p.add(CUpti_ActivityAPI{.kind = CUPTI_ACTIVITY_KIND_RUNTIME,
                          .cbid = of_graph ? CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000
                                           : CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
                          .start = static_cast<std::uint64_t>(now.count()),
                          .end = static_cast<std::uint64_t>(real_time().count()),
                          .processId = static_cast<std::uint32_t>(getpid()),
                          .threadId = static_cast<std::uint32_t>(pthread_self()),
                          .correlationId = correlation});
  return correlation;
}

void trace_kernel(std::uint32_t correlation, const char* name, cudaStream_t stream, Time start, Time end) {
  Profiler& p = profiler();
  if (!p.records_kernels()) return;
  // As a profiler that misreads.
  static const double share = setting("RECORDED_SHARE", 1);
  static int known_kernels = 0;
  if (name == std::string_view("known_kernel") && ++known_kernels == setting("LOST_RECORD", 0)) return;
  CUpti_ActivityKernel10 kernel{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
  kernel.start = (start + *p.burst_offset).count();
  kernel.end = kernel.start + std::llround(share * static_cast<double>((end - start).count()));
  kernel.streamId = stream ? static_cast<std::uint16_t>(reinterpret_cast<std::uintptr_t>(stream)) | 1 : 6;
  kernel.gridX = kernel.gridY = kernel.gridZ = kernel.blockX = kernel.blockY = kernel.blockZ = 1;
  kernel.correlationId = correlation;
  kernel.name = name;
  p.add(kernel);
  p.real_end = std::max(p.real_end, end + *p.burst_offset);
}

void trace_idle() {
  Profiler& p = profiler();
  p.burst_offset.reset();
  if (const Time left = p.real_end - real_time(); left > 0us) usleep(left / 1us + 1);
}

extern "C" {

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (setting("CUPTI_TAKEN", 0) != 0) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  profiler().enabled.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  profiler().enabled.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  profiler().request = request;
  profiler().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc timestamp) {
  profiler().timestamp = timestamp;
  if (!profiler().first) profiler().first = profiler().now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t) {
  profiler().deliver();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used, CUpti_Activity** record) {
  std::uint8_t* const next = *record ? reinterpret_cast<std::uint8_t*>(*record) + record_bytes : buffer;
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, std::uint64_t id) {
  profiler().external_ids[kind].push_back(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind, std::uint64_t*) {
  auto& ids = profiler().external_ids[kind];
  if (ids.empty()) return CUPTI_ERROR_QUEUE_EMPTY;
  ids.pop_back();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*) { return CUPTI_SUCCESS; }
CUptiResult cuptiEnableCallback(std::uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain,
                                CUpti_CallbackId) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, std::size_t*, void*) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId, std::uint8_t) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId, std::uint8_t) { return CUPTI_SUCCESS; }
}

}  // namespace stand_in
