"""An edit to a kernel of attention is carried into the new kernels, or else the kernel keeps its schedule."""

import numpy as np

from running import FOLDER, RAISED, AttentionCase

DECODE, PREFILL = FOLDER / "decode.scheduled.tir", FOLDER / "ragged.scheduled.tir"
CAUSAL = "L_kv_start + j < kv_chunk_len[0] - (q_indptr[b_idx + 1] - q_indptr[b_idx]) + row_ + 1"
MASK = "(iterator * 5 + tz) * 3 + j < kv_chunk_len[0]"
STORE = "output[cur_L, cur_H_qo, j] = "

CARRIED = [
    (DECODE, "* sm_scale *", "* sm_scale * T.float32(0.5) *"),
    (DECODE, "S_local[j] = t0[0]", "S_local[j] = T.tanh(t0[0]) * T.float32(3.0)"),
    (DECODE, "S_local[j] = t0[0]", 'S_local[j] = t0[0] - T.Cast("float32", iterator * 15 + tz * 3 + j - ty)'),
    (DECODE, MASK, f"{MASK} and (iterator * 15 + tz * 3 + j) % 7 != 2"),
    (DECODE, MASK, f"{MASK} - 9"),
    (DECODE, MASK, f"{MASK} and kv_chunk_len[0] < 60"),
    (DECODE, "pages[page_no, 1, by, page_offset,", "pages[page_no, 1, 1 - by, 15 - page_offset,"),
    (DECODE, "st_d[0] = T.float32(1.0)", "st_d[0] = T.float32(4.0)"),
    (DECODE, "T.float32(-50000.0)", "T.float32(-2.0)"),
    (DECODE, "O_local[vec] / st_d[0]", "T.min(O_local[vec] / st_d[0], T.float32(0.25))"),
    (DECODE, "st_m[0] + T.log2(st_d[0])", "(st_m[0] + T.log2(st_d[0])) * T.float32(0.5)"),
    (DECODE, "range((kv_chunk_len[0] + 14) // 15)", "range(kv_chunk_len[0] // 15)"),
    (DECODE, "range((kv_chunk_len[0] + 14) // 15)", "range(2)"),
    (PREFILL, CAUSAL, f"{CAUSAL} + 3"),
    (PREFILL, CAUSAL, f"{CAUSAL} and L_kv_start + j >= row_ * 5"),
    (PREFILL, "T.float32(-50000.0)", "T.float32(-3.0)"),
    (PREFILL, "V_smem[i, j] = T.float16(0.0)", "V_smem[i, j] = T.float16(1.0)"),
    (PREFILL, "(kv_chunk_len[0] + 31) // 32", "kv_chunk_len[0] // 32"),
]

KEPT = [
    (DECODE, "st_d[0] = st_d[0] * o_scale", "st_d[0] = st_d[0]", "not the result of an online softmax"),
    (DECODE, "st_d[0] + S_local[j]", "st_d[0] + T.min(S_local[j], T.float32(0.5))", "not the result"),
    (DECODE, "T.max(st_m[0], S_local[j])", "T.max(st_m[0], S_local[0])", "running maximum"),
    (DECODE, "O_local[vec] = T.float32(0.0)", "O_local[vec] = T.float32(1.0)", "not the result"),
    (DECODE, "S_local[j] = t0[0]", 'S_local[j] = t0[0] - T.Cast("float32", j * ty)', "do not follow one formula"),
    (DECODE, "x0 + y0", "T.max(x0, y0)", "no plain sum"),
    (DECODE, "O_allreduce[j, ty,", "O_allreduce[0, ty,", "not the result"),
    (DECODE, "lse[batch_idx, by * 3 + bz * 3 + ty] = ", "lse[batch_idx, by * 3] = ", "stores twice"),
    (
        PREFILL,
        f"{CAUSAL}, L_kv_start + j < kv_chunk_len[0])):\n{' ' * 56}m_new",
        f"True, True)):\n{' ' * 56}m_new",
        "running maximum",
    ),
    (PREFILL, "tile_id[0] = tile_id[0] + 24", "tile_id[0] = tile_id[0] + 25", "hand out the tiles"),
    (PREFILL, "tile_id[0] >= batch_tiles[0]", "tile_id[0] > batch_tiles[0]", "hand out the tiles"),
    (
        PREFILL,
        "batch_rows[0] = (q_indptr[1] - q_indptr[0]) * 3",
        "batch_rows[0] = q_indptr[1] * 3",
        "hand out the tiles",
    ),
    (PREFILL, "O_local[i, j] = T.float32(0.0)", "O_local[i, j] = O_local[i, j] * T.float32(0.0)", "not the result"),
    (PREFILL, STORE, f"v[0, 0, 0] = T.float16(0.0); {STORE}", "both reads and writes `v`"),
    (PREFILL, "= m_smem[i] + T.log2(d_smem[i])", "= m_smem[i]", "`lse` is not the result"),
    (PREFILL, "v[L_kv_base + cur_L, ", "v[L_kv_base + cur_L + bx, ", "depends on the tile or the group"),
    (PREFILL, "m_prev_smem[row] = m_prev[i]", "m_prev_smem[row] = m_new[i]", "not the result"),
]


class Edits(AttentionCase):
    def edited(self, path, old, new):
        text = path.read_text()
        self.assertIn(old, text)
        (self.folder / "edited.tir").write_text(text.replace(old, new))
        return self.folder / "edited.tir"

    def test_carried(self):
        calls = {
            DECODE: self.arguments(DECODE, [1] * 3, [70, 0, 20]),
            PREFILL: self.arguments(PREFILL, [25, 3], [70, 1]),
        }
        before = {path: self.results(path, call, "--device=reference") for path, call in calls.items()}
        for path, old, new in CARRIED:
            with self.subTest(new):
                after = self.assert_same_meaning(self.edited(path, old, new), calls[path])
                changes = [not np.allclose(a, b, 0, 0.05) for a, b in zip(after, before[path], strict=True)]
                self.assertTrue(any(changes), "the edit does not show in these results")

    def test_kept(self):
        for path, old, new, reason in KEPT:
            with self.subTest(new):
                _, notes = self.scheduled(self.edited(path, old, new))
                self.assertNotIn(RAISED, notes)
                self.assertRegex(notes, f"keeps its schedule, since .*{reason}")
