#include "runtime/device/cpu.h"
#include "spec/case/device.h"
#include "text/plural.h"

namespace opbench::device {
namespace {

int index_in(const std::string& name) {
  const auto colon = name.find(':');
  if (colon == std::string::npos) return 0;
  const int index = text::to_number<int>(name.substr(colon + 1)).value_or(-1);
  if (index < 0)
    throw InputError(text::concat("device \"", name, "\" needs a number after its colon, as in cuda:0"));
  return index;
}

}  // namespace

std::unique_ptr<Device> open(const protocol::WorkerSetup& setup) {
  const std::string type = spec::device_type(setup.device);
  const int index = index_in(setup.device);
  if (type == "cpu" && index > 0) throw InputError("there is one cpu device. Choose its cores with --pin");
  if (type == "cpu") return std::make_unique<Cpu>();

  if (const int count = usable_gpus(); index >= count)
    throw InputError(text::concat("there is no ", setup.device, ": this host shows ",
                                  text::counted(count, "GPU"), ", from cuda:0"));
  return open_gpu(index, setup);
}

}  // namespace opbench::device
