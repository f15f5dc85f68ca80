"""Faults of the file, its tags and types."""

import re

from .fault import Fault, remove_pattern, render_network, replace_text


def generate_faults(net, svr, svc, forest, merged):
    yield "XML001-not-well-formed", replace_text(net, '"bmllint corpus"', '"bmllint corpus')
    yield "XML002-not-a-model", Fault("version https://git-lfs.github.com/spec/v1\nsize 2048\n", None)
    yield (
        "XML003-doctype",
        replace_text(net, "<MLlib_XML_File>", '<!DOCTYPE MLlib_XML_File [<!ENTITY w "1">]>\n<MLlib_XML_File>'),
    )
    yield "XML004-nested-too-deeply", replace_text(net, "<Line ", "<A>" * 600 + "</A>" * 600 + "<Line ")
    yield "TAG001-missing-element", remove_pattern(svr, "<ModelInfo.*?/>", "<Parameters")
    yield "TAG002-missing-attribute", replace_text(net, ' int64_rows="3"', "", at='int64_columns="3"')
    yield "TAG003-repeated-element", replace_text(net, "<AuxiliarySpec", "<CustomAttributes/>\n\t\t<AuxiliarySpec")
    yield "TAG004-misplaced-element", replace_text(svr, "<Configuration", "<IOModification/>\n\t\t<Configuration")
    yield "TAG005-unknown-element", replace_text(svr, "<Configuration", "<Notes/>\n\t\t<Configuration")
    yield "TAG006-unknown-attribute", replace_text(net, "<Configuration ", '<Configuration fp64_dropout="0.1" ')
    yield "TAG007-misspelt-name", replace_text(net, "AuxiliarySpecifications", "AuxilliarySpecifications", count=2)
    rows = '<Row1 fp64_vals="1"/>\n\t\t\t\t<Row2 fp64_vals="-2"/>'
    yield "TAG008-unusual-order", replace_text(svr, rows, "\n\t\t\t\t".join(reversed(rows.split("\n\t\t\t\t"))))
    yield "TAG009-missing-root", Fault(re.sub("</?MLlib_XML_File>\n", "", svr), "<MachineLearningModel")
    yield "TAG010-stray-text", replace_text(net, "\t\t\t\t\t<Row2", "=======\n\t\t\t\t\t<Row2")
    yield "TAG011-schema", replace_text(svr, 'int64_degree="2"', 'int64_degree="-2"')
    yield "TAG012-unknown-keyword", replace_text(svr, "KERNEL_FN_POLYNOMIAL", "KERNEL_FN_POLY")
    yield "TAG013-numbering", remove_pattern(net, "<Row2.*?/>", "<Row3")
    yield "TYP001-missing-prefix", replace_text(net, "str_Plant", "Plant")
    yield "TYP002-wrong-prefix", replace_text(net, "int64_numInputNeurons", "fp64_numInputNeurons")
    yield "TYP003-unknown-prefix", replace_text(net, "int64_Axis", "uint_Axis")
    yield "TYP004-bad-value", replace_text(net, "0.5,2,-1", "0.5,2x,-1")
    yield "TYP005-integer-overflow", replace_text(net, 'int64_Axis="3"', 'int8_Axis="300"')
    yield "TYP006-list-under-scalar", replace_text(svr, 'fp64_gamma="0.5"', 'fp64_gamma="0,5"')
    yield "TYP007-non-finite", replace_text(net, "0.5,2,-1", "0.5,nan,-1")
    yield "TYP008-non-finite-custom-value", replace_text(net, 'int64_Axis="3"', 'fp64_Loss="inf"')
    yield "TYP009-ambiguous-attribute", replace_text(net, 'int64_Axis="3"', 'int64_Axis="3" str_Axis="x"')
    nan = float("nan")
    yield (
        "TYP010-unusable-rows",
        Fault(render_network(([[nan]] * 4, None, "tanh"), ([[1, 2, 3, 4]], None, "identity")), "nan"),
    )
    yield "TYP011-unreadable-path", replace_text(net, "<Line ", "<Line" + "X" * 250 + " ")
    yield "TYP012-long-string", replace_text(net, "North", "N" * 256)
    yield "TYP013-ambiguous-path", replace_text(net, "<MetaInfo ", '<Line int64_Axis="4"/>\n\t\t\t<MetaInfo ')
    yield "TYP014-custom-text", replace_text(net, "<MetaInfo ", "<Note>tuned</Note>\n\t\t\t<MetaInfo ")
    yield "ENG001-engine-numbering", replace_text(merged, "<Engine1", "<Engine2")
    yield "ENG002-engine-count", replace_text(merged, 'engine_count="2"', 'engine_count="3"')
    yield "ENG003-engine-without-id", remove_pattern(merged, "<Engine1.*?/>", "::merge1")
    yield "MRG001-engine-name-form", replace_text(merged, "engine::merge1", "engine:merge1")
    yield "MRG002-distributor-name", replace_text(merged, "mlp_fp32_engine-merge", "merged")
    yield "MRG003-distributor-type", replace_text(merged, 'engine_type="mlp_fp32', 'engine_type="svm_fp64')
    yield "MRG004-dangling-engine", replace_text(merged, 'engine_name="merge1"', 'engine_name="merge7"')
    yield (
        "MRG005-repeated-engine-name",
        replace_text(merged, 'engine_name="merge1"', 'engine_name="merge0"', at="<Engine1"),
    )
    yield "MRG006-repeated-reference", replace_text(merged, '"right"', '"left"', at="<Engine1")
    yield "MRG007-missing-distributor", remove_pattern(merged, "<IODistributor.*?</IODistributor>", "::merge1")
    yield "MRG008-unusual-engine-name", replace_text(merged, "merge1", "spare", count=2, at="<Engine1")
    yield "MRG009-long-reference", replace_text(merged, "right", "r" * 256)
    yield "MOD001-model-name", replace_text(net, "mlp_neural_network", "support_vector_machine")
    yield "MOD002-engine-type", replace_text(net, 'str_engine="mlp_fp32', 'str_engine="mlp_fp64')
    yield "MOD003-missing-default-engine", replace_text(net, ' defaultEngine="mlp_fp32_engine"', "", at="modelName=")
    yield "MOD004-default-engine", replace_text(net, 'defaultEngine="mlp_fp32', 'defaultEngine="svm_fp64')
    yield "MOD005-unchecked-layout", replace_text(forest, "TREE_TYPE_REGRESSOR", "TREE_TYPE_CLASSIFIER")
    yield "MOD006-transformation-length", replace_text(net, '"0.5,1.5"', '"0.5,1.5,2"')
    yield "MOD007-one-value-for-all", replace_text(net, 'arrfp64_scalings="0.5,1.5"', 'fp64_scalings="0.5"')
    yield "MOD008-empty-io-modification", replace_text(svr, "</Aux", "\t<IOModification/>\n\t\t</Aux")
    foreign = re.search("<Configuration.*/>", forest)[0]
    yield "MOD009-foreign-section", Fault(re.sub("<Configuration.*/>", foreign, svr), "<Configuration")
    yield "VER001-required-version-form", replace_text(net, "3.1.230217.0", "3.1")
    yield "VER002-producer-version-form", replace_text(net, "3.1.230301.0", "v3")
    yield "VER003-required-above-producer", replace_text(net, "3.1.230217.0", "3.1.251201.0")
    yield "VER004-runtime-too-old", Fault(net, "<PTI", ("--runtime-version", "3.1.200902.0"))
    yield "VER005-incomparable-version", replace_text(net, "3.1.230217.0", "3.1.42.0")
    yield "VER006-missing-pti", remove_pattern(net, "<PTI.*?/>", "<AuxiliarySpecifications>")
    yield "VER007-model-version-form", replace_text(net, '"1.0.0.0"', '"final"')
    yield "VER008-setup-may-be-too-old", Fault(forest, "modelName", ("--runtime-version", "3.1.60.0"))
