<?xml version="1.0" encoding="UTF-8"?>
<MLlib_XML_File>
	<MachineLearningModel modelName="tree_ensemble" defaultEngine="rf_fp64_engine">
		<AuxiliarySpecifications>
			<PTI str_producer="bmllint corpus" str_producerVersion="3.1.230301.0" str_requiredVersion="3.1.230217.0"/>
		</AuxiliarySpecifications>
		<Configuration int64_inputDimension="2" int64_numTrees="2" str_TreeType="TREE_TYPE_REGRESSOR" str_PostTransform="NONE"/>
		<Parameters str_engine="rf_fp64_engine">
			<BaseValues int64_N="1" fp64_BaseValues="0"/>
			<ClassWeights int64_LF="4" int64_N="4" arrfp64_Weights="1,2,1,2"/>
			<SplitValues int64_ND_0="3" arrfp64_TR_0="0.1000000001,1,2" int64_ND_1="3" arrfp64_TR_1="0.1000000001,1,2"/>
			<SplitVars int64_ND_0="3" arrint64_TR_0="0,0,0" int64_ND_1="3" arrint64_TR_1="1,0,0"/>
			<ChildNodes int64_ND_0="3" arrint64_TR_0="1,0,0,2,0,0" int64_ND_1="3" arrint64_TR_1="1,0,0,2,0,0"/>
		</Parameters>
	</MachineLearningModel>
</MLlib_XML_File>
