#include <gmock/gmock.h>

#include "tests/random/generator.h"

namespace tir2cl::random {
namespace {

TEST(RandomPrograms, ReplayingTheChoicesGivesTheSameProgram) {
  Choices drawn(7);
  const std::string text = generate(drawn, "f");
  Choices replayed(drawn.taken());
  EXPECT_EQ(generate(replayed, "f"), text);
}

TEST(RandomPrograms, ShrinkingKeepsTheFaultAndLittleElse) {
  const auto fails = [](Choices& choices) { return generate(choices, "f").find("T.bitwise_xor") != std::string::npos; };
  size_t before = 0;
  size_t after = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Choices choices(seed);
    if (!fails(choices)) continue;
    before += choices.taken().size();
    Choices smallest(shrink(std::move(choices), fails, 500).taken());
    EXPECT_TRUE(fails(smallest));
    after += smallest.taken().size();
  }
  EXPECT_LT(after * 4, before);
}

}  // namespace
}  // namespace tir2cl::random
