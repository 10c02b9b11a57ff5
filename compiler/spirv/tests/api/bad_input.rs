use opsmith_spirv::*;

const SHADER: &str = include_str!("shader.spvasm");

fn words(text: &str) -> Vec<u32> {
    assemble(text, &AssembleOptions::default()).unwrap()
}

fn check(words: &[u32]) -> Result<Vec<Error>, Error> {
    validate(&Module::parse(words)?, &Target::parse("vulkan1.3").unwrap(), &ValidateOptions::default())
}

#[test]
fn every_truncation_is_refused_with_an_offset() {
    let whole = words(SHADER);
    assert_eq!(check(&whole), Ok(Vec::new()));
    for length in 0..whole.len() {
        assert!(matches!(check(&whole[..length]).unwrap_err().position(), Position::Word(word) if word <= length));
    }
    assert_eq!(words_from_bytes(&words_to_bytes(&whole)[..22]).unwrap_err().position(), Position::Word(5));
}

#[test]
fn a_huge_bound_is_refused() {
    let mut module = words(SHADER);
    module[3] = u32::MAX;
    assert_eq!(check(&module).unwrap_err().to_string(), "word 3: the id bound 4294967295 is over the limit of 4194303");
}

#[test]
fn deep_types_are_refused_and_still_print() {
    let start = "OpCapability Shader OpMemoryModel Logical GLSL450 %t0 = OpTypeInt 32 0 %one = OpConstant %t0 1";
    for (nest, message) in
        [("OpTypeStruct %# %#", "structures nest over 255 deep"), ("OpTypeArray %# %one", "types nest over 512 deep")]
    {
        let types: String =
            (0..20_000).map(|n| format!(" %t{} = {}", n + 1, nest.replace('#', &format!("t{n}")))).collect();
        assert_eq!(check(&words(&format!("{start}{types}"))).unwrap_err().message(), message);
    }
}

#[test]
fn deep_control_flow_is_refused() {
    let nested = |depth: usize| {
        let open = (0..depth)
            .map(|n| format!("OpSelectionMerge %m{n} None OpBranchConditional %yes %b{n} %m{n} %b{n} = OpLabel "));
        let close = (0..depth).rev().map(|n| format!("OpBranch %m{n} %m{n} = OpLabel "));
        check(&words(&SHADER.replace("OpReturn", &(open.chain(close).collect::<String>() + "OpReturn"))))
    };
    assert_eq!(nested(1023), Ok(Vec::new()));
    assert_eq!(nested(10_000).unwrap_err().message(), "control flow nests over 1023 deep");
}

#[test]
fn an_error_shows_its_instruction_and_operand() {
    let error = check(&words(&SHADER.replace("OpStore %place %scale", "OpStore %place %yes"))).unwrap_err();
    assert_eq!(&error.instruction().unwrap()[error.operand().unwrap()], "%true");
    assert!(error.message().ends_with("points to a %float, and this is a %bool"), "{error}");
}

/// Nothing panics, whatever a word is changed to, and what can be read prints as text that gives it back.
#[test]
fn damaged_modules_are_refused_or_survive_text() {
    let (whole, mut random) = (words(SHADER), fastrand::Rng::with_seed(3));
    let (mut printing, mut reading) = (DisassembleOptions::default(), AssembleOptions::default());
    (printing.raw_id, reading.preserve_numeric_ids) = (true, true);
    let mut arranging = printing.clone();
    (arranging.comments, arranging.nested_indent, arranging.reorder_blocks, arranging.color) = (true, true, true, true);
    let mut valid = 0;
    for _ in 0..3000 {
        let mut damaged = whole.clone();
        for _ in 0..random.usize(1..4) {
            let word = &mut damaged[random.usize(5..whole.len())];
            *word = [random.u32(1..40), *word ^ 1 << random.u32(..32), *word & !0xffff | random.u32(..420)]
                [random.usize(..3)];
        }
        let Ok(module) = Module::parse(&damaged) else { continue };
        valid += usize::from(check(&damaged).is_ok());
        assert_eq!(reflect(&module).version, Version::V1_6);
        let text = disassemble(&module, &printing);
        assert!(disassemble(&module, &arranging).len() >= text.len());
        let operands = || module.instructions().flat_map(|instruction| module.operands(instruction));
        let mut stepped = operands();
        operands().for_each(|folded| assert_eq!(Some(folded), stepped.next()));
        assert_eq!(stepped.next(), None);
        if operands().filter_map(Operand::id).all(|id| (1..MAX_BOUND).contains(&id.0)) {
            // Text gives a number the type that is declared before it, and an extended instruction its set.
            if let Ok(again) = assemble(&text, &reading) {
                assert_eq!(again[5..], damaged[5..], "{text}");
            } else {
                assert!(check(&damaged).is_err(), "{text}");
            }
        }
    }
    assert!((1..1000).contains(&valid), "{valid} are valid");
}

#[test]
fn a_module_that_is_cut_anywhere_is_not_whole() {
    let whole = words(SHADER);
    for length in 0..=whole.len() {
        let checked = Module::parse(&whole[..length]).and_then(|module| module.check_whole());
        // With no entry point yet, what is left may be a library.
        let is_library = Module::parse(&whole[..length])
            .is_ok_and(|it| it.instructions().last().map(Instruction::op) == Some(Op::MemoryModel));
        assert_eq!(checked.is_ok(), length == whole.len() || is_library, "at {length} words");
    }
}

#[test]
fn any_line_end_ends_a_comment() {
    for end in ["\n", "\r\n", "\r"] {
        let text = ["; A comment", "; Version: 1.3", "OpCapability Shader ; another", "OpCapability Int8"].join(end);
        let module = assemble(&text, &AssembleOptions::default()).unwrap();
        assert_eq!((module[1], module.len()), (0x10300, 9));
    }
}

#[test]
fn each_spelling_of_a_number_is_its_own_id() {
    let module = words("%7 = OpLabel %07 = OpLabel %7x = OpLabel %7000000 = OpLabel OpBranch %7 OpBranch %7000000");
    assert_eq!(module[5..].iter().skip(1).step_by(2).copied().collect::<Vec<_>>(), [1, 2, 3, 4, 1, 4]);
}

#[test]
fn a_type_that_holds_itself_is_not_whole() {
    let check = |types: &str| {
        let words = words(&format!("OpMemoryModel Logical GLSL450 {types}"));
        Module::parse(&words).unwrap().check_whole().map_err(|error| error.message().to_owned())
    };
    assert_eq!(
        check("%s = OpTypeStruct %a %a = OpTypeRuntimeArray %s").unwrap_err(),
        "%2 is used before it is declared"
    );
    assert_eq!(check("OpTypeForwardPointer %p Generic %s = OpTypeStruct %p %p = OpTypePointer Generic %s"), Ok(()));
}

/// spirv-val's own flags for these two do not work, so the file tests cannot have them.
#[test]
fn cases_and_nested_structures_are_limited() {
    let words = words(
        "OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450 %void = OpTypeVoid \
        %uint = OpTypeInt 32 0 %zero = OpConstant %uint 0 %inner = OpTypeStruct %uint %outer = OpTypeStruct %inner \
        %type = OpTypeFunction %void %f = OpFunction %void None %type %start = OpLabel OpSelectionMerge %end None \
        OpSwitch %zero %end 1 %end 2 %end %end = OpLabel OpReturn OpFunctionEnd",
    );
    let fault = |cases, depth| {
        let mut options = ValidateOptions::default();
        (options.limits.switch_branches, options.limits.struct_depth) = (cases, depth);
        let verdict = validate(&Module::parse(&words).unwrap(), &Target::universal(Version::LATEST), &options);
        verdict.err().map(|error| error.message().to_owned())
    };
    assert_eq!(fault(2, 2), None);
    assert_eq!(fault(1, 2).unwrap(), "a switch has at most 1 cases");
    assert_eq!(fault(2, 1).unwrap(), "structures nest over 1 deep");
}
