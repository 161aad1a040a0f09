#include "driver/adreno/listing.h"

#include <gmock/gmock.h>

#include "support/error.h"

namespace tir2cl::driver::adreno {
namespace {

TEST(AdrenoListing, CountsIssuedInstructionsAndFindsInnermostLoops) {
  const Listing listing = parse_listing(R"(MESA: info: Native code for an earlier version:
MESA: info: end
MESA: info: Native code for this one:
MESA: info: @in(r0.x) in0
MESA: info: l1:
MESA: info: (rpt2)mov.u32u32 r1.x, 0
MESA: info: l2:
MESA: info: br p0.x, #l8
MESA: info: ldp.u32 r2.x, p[r0.x], 1
MESA: info: (sy)(rpt3)mad.f32 r1.x, (r)r2.x, r0.x, (r)r1.x
MESA: info: (ss)(nop2) add.u r0.x, r0.x, 1
MESA: info: br p0.y, #l2
MESA: info: (rpt1)nop
MESA: info: jump #l2
MESA: info: l8:
MESA: info: bar.g
MESA: info: br !p0.x, #l1
MESA: info: end
MESA: info: nop
MESA: info: ; CL prog 1/1: 0 last-helper, 2 half, 13 full, 16 constlen
MESA: info: ; CL prog 1/1: 12 max_waves, 1 double_threadsize
)");
  EXPECT_EQ(std::tuple(listing.full_registers, listing.half_registers, listing.waves), std::tuple(13, 2, 12));
  EXPECT_EQ(listing.instructions, (InstructionCounts{19, 4, 4, 1, 1, 1}));
  ASSERT_EQ(listing.inner_loops.size(), 1);
  EXPECT_EQ(listing.inner_loops[0].label, "l2");
  EXPECT_EQ(listing.inner_loops[0].instructions, (InstructionCounts{13, 4, 4, 1, 1, 0}));
  EXPECT_THAT(listing.assembly, testing::EndsWith("l8:\n  bar.g\n  br !p0.x, #l1\n  end\n"));
}

TEST(AdrenoListing, RefusesALogOfAnotherForm) {
  EXPECT_THROW(parse_listing(""), DeviceError);
  EXPECT_THROW(parse_listing("Native code for k:\nend\n"), DeviceError);
}

}  // namespace
}  // namespace tir2cl::driver::adreno
