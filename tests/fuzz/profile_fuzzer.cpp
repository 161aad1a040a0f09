// Profiles of devices. One that is accepted must read back the same once it is saved. A function must then be refused
// for that device, or be scheduled and compiled to groups that the device allows.
#include "codegen/pipeline.h"
#include "runtime/device_profile.h"
#include "runtime/plan/schedule.h"
#include "schedule/planner.h"
#include "tests/fuzz/first_function.h"
#include "tests/fuzz/fuzzing.h"

namespace {

constexpr std::string_view kRowSums = R"(
@T.prim_func
def main(A: T.Buffer((6, 512)), B: T.Buffer((6,))):
    for i, k in T.grid(6, 512):
        with T.block("sum"):
            row, column = T.axis.remap("SR", [i, k])
            with T.init():
                B[row] = T.float32(0)
            B[row] = B[row] + A[row, column]
)";

}  // namespace

void tir2cl::fuzz::profile(std::string_view bytes) {
  using namespace runtime;
  const DeviceInfo device = parse_profile(bytes);
  const std::string saved = to_profile(device, "");
  require(to_profile(must_accept([&] { return parse_profile(saved); }), "") == saved, "it reads back differently");

  static const ir::Function function = first_function(kRowSums);
  const codegen::Options options{.target = codegen::target_of(device)};
  ir::Diagnostics diagnostics;
  const codegen::Context context{options, diagnostics};
  const Plan plan = codegen::generate(schedule::schedule_anew(function, context), context).program.plan;
  for (const ScheduledLaunch& launch : must_accept([&] { return make_schedule(plan.functions[0], {}); }).launches) {
    uint64_t items = 1;
    for (size_t axis = 0; axis < launch.local.size(); ++axis) {
      require(launch.local[axis] <= device.max_group_extents[axis], "a group is too long for the device");
      items *= launch.local[axis];
    }
    require(items <= device.max_group_size, "a group is too large for the device");
  }
}
