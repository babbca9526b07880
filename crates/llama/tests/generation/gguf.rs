//! The number formats of GGUF writing.

use maskwright_llama::gguf::FloatType;

#[test]
fn each_float_type_decodes_across_chunk_boundaries() {
    let expected = [1.0, -2.0, 0.5f32].repeat(3000);
    let f16_bytes = [0x3C00, 0xC000, 0x3800].map(u16::to_le_bytes).concat();
    let bf16_bytes = [0x3F80, 0xC000, 0x3F00].map(u16::to_le_bytes).concat();
    let f32_bytes = [1.0, -2.0, 0.5].map(f32::to_le_bytes).concat();
    assert_eq!(FloatType::F16.decode(&f16_bytes.repeat(3000)), expected);
    assert_eq!(FloatType::Bf16.decode(&bf16_bytes.repeat(3000)), expected);
    assert_eq!(FloatType::F32.decode(&f32_bytes.repeat(3000)), expected);
}
