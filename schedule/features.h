#pragma once

#include "schedule/machine.h"
#include "schedule/nest.h"

namespace tir2cl::schedule {

/// What a kernel does, counted from its Nest without writing it.
struct Features {
  double groups = 1;
  double waves_per_group = 1;
  double shared_bytes = 0;
  /// 1 if some count of work-items is no power of two, so that waves straddle rows and lines; otherwise 0.
  double is_ragged = 0;

  // For one work-item.
  double arithmetic = 0;
  /// Instructions that read or write each kind of memory, and the conditions around those.
  double texture_accesses = 0;
  double buffer_accesses = 0;
  double shared_accesses = 0;
  double guards = 0;
  /// The divisions, by other than a power of two, that find the elements which it fetches into shared memory.
  double fetch_divisions = 0;
  double loop_trips = 0;
  double barriers = 0;
  /// The times that it must wait for global memory, and for shared memory.
  double read_waits = 0;
  double shared_waits = 0;
  /// With double buffering or prefetching: the waits for global memory that the arithmetic of a trip may hide.
  double hidden_waits = 0;
  /// The 32-bit registers of its accumulators and prefetched values, and of all that its largest loop body reads.
  double held_registers = 0;
  double operand_registers = 0;
  /// The instructions in the kernel's text.
  double code_size = 0;

  // For one wave. A sector is 32 bytes, and a line is 128.
  /// Reads of images, weighed by the size of a texel: 1 for 16 bytes.
  double texel_reads = 0;
  double texture_sectors = 0;
  /// The lines of images that four neighbouring work-items read, summed over the reads.
  double quad_lines = 0;
  double buffer_sectors = 0;
  double buffer_lines = 0;
  double written_sectors = 0;
  double written_lines = 0;
  /// The 32-bit words that reach each work-item from buffers and from shared memory. Even a broadcast must deliver
  /// them.
  double buffer_words = 0;
  double shared_words = 0;
  /// Those of the shared words that differ between neighbouring work-items.
  double varied_words = 0;
  /// Passes through the banks of shared memory, each of which serves 128 bytes.
  double shared_passes = 0;

  // In bytes.
  /// What one group reads and writes in all, and what it reads in one trip of its outer loops.
  double group_bytes = 0;
  double trip_bytes = 0;
  /// What the group would move if nothing stayed in the cache from one trip to the next.
  double uncached_group_bytes = 0;
  /// The tensors of the whole kernel.
  double tensor_bytes = 0;
};

Features features_of(const Workload& workload, const Nest& nest, const Machine& machine);

}  // namespace tir2cl::schedule
