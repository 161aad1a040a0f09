#include <algorithm>

#include "tests/interpreter/program.h"
#include "verify/equivalence/changes.h"
#include "verify/equivalence/one_group.h"
#include "verify/roles.h"
#include "verify/widen.h"

namespace tir2cl::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<uint32_t> lines_of(const std::vector<verify::Change>& changes) {
  std::vector<uint32_t> lines;
  lines.reserve(changes.size());
  for (const verify::Change& change : changes) lines.push_back(change.stmt->location.line);
  return lines;
}

ir::Function rows(const std::string& body) {
  return parse_function("X: T.Buffer((4, 8)), Y: T.Buffer((4, 8))", R"(
    row = T.launch_thread("blockIdx.x", 4)
    i = T.launch_thread("threadIdx.x", 8))" + body);
}

TEST(Changes, RenamingIsNoChangeAndAnInsertionIsOne) {
  const ir::Function plain = rows("\n    v = X[row, i]\n    Y[row, i] = v");
  const auto renamed = verify::find_changes(plain, rows("\n    value = X[row, i]\n    Y[row, i] = value"));
  EXPECT_THAT(renamed[1], IsEmpty());
  const auto inserted = verify::find_changes(plain, rows("\n    w = X[0, 0]\n    v = X[row, i]\n    Y[row, i] = v"));
  EXPECT_THAT(inserted[0], IsEmpty());
  EXPECT_THAT(lines_of(inserted[1]), ElementsAre(plain.body[0]->as<ir::Kernel>()->body[0]->location.line));
}

TEST(Widen, AHalfSumNoLongerSticks) {
  const ir::Function function = parse_function(R"(Y: T.Buffer((1,), "float16"))", R"(
    i = T.launch_thread("threadIdx.x", 1)
    Y[0] = T.float16(0)
    for k in range(3000):
        Y[0] = Y[0] + T.float16(1))");
  runtime::Arguments arguments{{runtime::Tensor(runtime::DType::Float16, {1})}};
  EXPECT_EQ(verify::interpret_widened(verify::to_float64(function), arguments, {})[0].get(0).to_double(), 3000);
  verify::interpret(function, arguments, {false});
  EXPECT_EQ(arguments.tensors[0].get(0).to_double(), 2048);
}

TEST(OneGroup, OnlyTheGroupOfTheElementRuns) {
  const auto group = verify::one_group(rows("\n    Y[3 - row, i] = X[row, i] + T.Cast(\"float32\", row)"), 1, 10, {});
  ASSERT_TRUE(group);
  runtime::Arguments arguments{
      {runtime::Tensor(runtime::DType::Float32, {4, 8}), runtime::Tensor(runtime::DType::Float32, {4, 8})}};
  verify::interpret(group->function, arguments, {false, false});
  for (size_t i = 0; i < 32; ++i) {
    EXPECT_EQ(group->stores[i], i / 8 == 1);
    EXPECT_EQ(arguments.tensors[1].get(i).to_double(), i / 8 == 1 ? 2 : 0);
  }
}

TEST(Roles, OffsetsAreToldFromPlainIndices) {
  const ir::Function function = parse_function(
      R"(starts: T.Buffer((5,), "int32"), columns: T.Buffer((16,), "int32"), X: T.Buffer((9,)), Y: T.Buffer((4,)))", R"(
    row = T.launch_thread("blockIdx.x", 4)
    following = row + 1
    for k in range(starts[row], starts[following]):
        Y[row] = Y[row] + X[columns[k]])");
  const verify::Roles roles(function);
  EXPECT_EQ(roles.offsets, verify::ParamSet::of(0));
  EXPECT_EQ(roles.indices, verify::ParamSet::of(0) | verify::ParamSet::of(1));
}

}  // namespace
}  // namespace tir2cl::testing
