#include "worker/session/switches.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <ATen/ops/empty.h>
#include <dlfcn.h>

#include <limits>

#include "text/error.h"
#include "text/strings.h"

namespace opbench::worker {
namespace {

using spec::Attention;

/// Gives a switch the value that is `wanted`, or with none the value that was `found` there.
template <typename T, typename Get, typename Set>
void override_switch(const std::optional<T>& wanted, std::optional<T>& found, const Get& get,
                     const Set& set) {
  if (wanted && !found) found = get();
  if (!found) return;
  if (const T target = wanted.value_or(*found); target != get()) set(target);
  if (!wanted) found.reset();
}

void override_flag(std::optional<bool> wanted, std::optional<bool>& found, bool (at::Context::*get)() const,
                   void (at::Context::*set)(bool)) {
  auto& context = at::globalContext();
  override_switch(wanted, found, [&] { return (context.*get)(); }, [&](bool on) { (context.*set)(on); });
}

bool flushes_denormals() {
  const volatile float least_normal = std::numeric_limits<float>::min();
  const volatile float half = least_normal / 2;
  return half == 0;
}

/// The mode is a register of each thread, and torch.set_flush_denormal sets only its caller's.
void flush_denormals_in_pool(bool on) {
  // LLVM's OpenMP hands the caller's mode to its threads, and undoes a change that is made within a loop.
  at::Context::setFlushDenormal(on);
  // GNU's leaves each thread as it is. at::parallel_for is inline, and serial in a program built without
  // OpenMP. This loop is libtorch's own, and with one element for each thread, it runs once on each.
  at::Tensor one_each = at::empty({at::get_num_threads()}, at::kByte);
  at::TensorIterator::borrowing_nullary_op(one_each).for_each(
      [on](char**, const std::int64_t*, std::int64_t, std::int64_t) { at::Context::setFlushDenormal(on); },
      /*grain_size=*/1);
}

void resize_pool(int threads) {
  // A thread that leaves the pool keeps its mode until it rejoins.
  const bool flushing = flushes_denormals();
  if (flushing) flush_denormals_in_pool(false);
  // Threads that are no longer needed would spin for up to 200 ms, beside the next case's samples.
  if (void* const pause = dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
      pause && threads < at::get_num_threads()) {
    constexpr int omp_pause_soft = 1;
    reinterpret_cast<int (*)(int)>(pause)(omp_pause_soft);
  }
  at::set_num_threads(threads);
  // An OpenBLAS that was built without OpenMP has a pool of its own, which libtorch leaves alone.
  if (void* const set_blas_threads = dlsym(RTLD_DEFAULT, "openblas_set_num_threads"))
    reinterpret_cast<void (*)(int)>(set_blas_threads)(threads);
  if (flushing) flush_denormals_in_pool(true);
}

struct AttentionFlag {
  std::optional<Attention> backend;  ///< Absent for the one that no setting names.
  bool (at::Context::*get)() const;
  void (at::Context::*set)(bool);
};

constexpr std::array<AttentionFlag, 5> attention_flags{{
    {Attention::math, &at::Context::userEnabledMathSDP, &at::Context::setSDPUseMath},
    {Attention::flash, &at::Context::userEnabledFlashSDP, &at::Context::setSDPUseFlash},
    {Attention::efficient, &at::Context::userEnabledMemEfficientSDP, &at::Context::setSDPUseMemEfficient},
    {Attention::cudnn, &at::Context::userEnabledCuDNNSDP, &at::Context::setSDPUseCuDNN},
    {std::nullopt, &at::Context::userEnabledOverrideableSDP, &at::Context::setSDPUseOverrideable},
}};

/// NVIDIA's cards have it from Ampere on, and of AMD's only the MI300 family.
bool has_tf32(const std::string& architecture) {
  constexpr int ampere = 80;
  return architecture.starts_with("sm_")
             ? std::stoi(architecture.substr(3)) >= ampere
             : architecture.starts_with("gfx94") || architecture.starts_with("gfx95");
}

}  // namespace

void check_effect(const spec::CaseSettings& settings, const device::Device& device) {
  spec::check_device(settings, device.torch_device().is_cpu() ? "cpu" : "cuda");
  const auto refuse = [](const spec::CaseSettings& one, const std::string& why) {
    throw InputError(text::concat("the setting ", describe(one), " cannot take effect: ", why));
  };
  if (settings.mkldnn == true && !at::Context::hasMKLDNN())
    refuse({.mkldnn = true}, "this PyTorch has no oneDNN");
  // On AMD's GPUs the same switch is MIOpen's.
  if (settings.cudnn == true && !at::Context::hasCuDNN() && !at::Context::hasROCM())
    refuse({.cudnn = true}, "this PyTorch has no cuDNN");
  if (settings.tf32 == true && !has_tf32(device.facts().value("architecture", "")))
    refuse({.tf32 = true}, device.name() + " has no TF32");
  if (settings.flush_denormal == true && !at::Context::setFlushDenormal(flushes_denormals()))
    refuse({.flush_denormal = true}, "PyTorch cannot set it on this processor");
}

Switches::~Switches() {
  try {
    adopt({});
  } catch (const std::exception& error) {
    TORCH_WARN("a case's settings were not put back: ", error.what());
  }
}

void Switches::adopt(const spec::CaseSettings& settings) {
  using at::Context;
  override_switch(settings.threads, threads_, at::get_num_threads, resize_pool);
  if (settings.threads && at::get_num_threads() != *settings.threads)
    throw InputError(
        "the setting threads cannot take effect: this PyTorch's pool has a fixed size. Use --threads");
  override_switch(settings.flush_denormal, flush_denormal_, flushes_denormals, flush_denormals_in_pool);
  override_flag(settings.mkldnn, mkldnn_, &Context::userEnabledMkldnn, &Context::setUserEnabledMkldnn);
  override_flag(settings.cudnn, cudnn_, &Context::userEnabledCuDNN, &Context::setUserEnabledCuDNN);
  override_flag(settings.tf32, tf32_matmul_, &Context::allowTF32CuBLAS, &Context::setAllowTF32CuBLAS);
  override_switch(
      settings.tf32, tf32_cudnn_, [] { return at::globalContext().allowTF32CuDNN(); },
      [](bool on) { at::globalContext().setAllowTF32CuDNN(on); });
  const bool one_backend = settings.sdpa && settings.sdpa != Attention::automatic;
  for (std::size_t i = 0; i < attention_flags.size(); ++i) {
    const AttentionFlag& flag = attention_flags[i];
    override_flag(one_backend ? std::optional(flag.backend == settings.sdpa) : std::nullopt, attention_[i],
                  flag.get, flag.set);
  }
}

}  // namespace opbench::worker
