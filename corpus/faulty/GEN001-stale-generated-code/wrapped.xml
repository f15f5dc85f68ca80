<?xml version="1.0" encoding="UTF-8"?>
<MLlib_XML_File>
	<MachineLearningModel modelName="mlp_neural_network" defaultEngine="mlp_fp32_engine">
		<CustomAttributes>
			<Line str_Plant="North" int64_Axis="3"/>
			<MetaInfo arrfp64_InputRange="-1,1"/>
		</CustomAttributes>
		<AuxiliarySpecifications>
			<PTI str_producer="bmllint corpus" str_producerVersion="3.1.230301.0" str_requiredVersion="3.1.230217.0"/>
			<ModelDescription str_modelName="HandMade" str_modelVersion="1.0.0.0"/>
			<IOModification>
				<InputTransformation str_type="SCALED_OFFSET" arrfp64_offsets="1,-1" arrfp64_scalings="0.5,1.5"/>
				<OutputTransformation str_type="SCALED_OFFSET" fp64_offsets="1" fp64_scalings="10"/>
			</IOModification>
		</AuxiliarySpecifications>
		<Configuration int64_numInputNeurons="2" int64_numLayers="2" bool_usesBias="true">
			<MlpLayer1 int64_numNeurons="3" str_activationFunction="ACT_FN_RELU"/>
			<MlpLayer2 int64_numNeurons="1" str_activationFunction="ACT_FN_IDENTITY"/>
		</Configuration>
		<Parameters str_engine="mlp_fp32_engine" int64_numLayers="2" bool_usesBias="true">
			<MlpLayer1 str_type="DENSE" str_activationFunction="ACT_FN_RELU">
				<WeightMatrix str_type="fp32" int64_rows="3" int64_columns="3">
					<Row1 arrfp32_vals="1,-1,0.5"/>
					<Row2 arrfp32_vals="0.5,2,-1"/>
					<Row3 arrfp32_vals="-1,0.25,0"/>
				</WeightMatrix>
			</MlpLayer1>
			<MlpLayer2 str_type="DENSE" str_activationFunction="ACT_FN_IDENTITY">
				<WeightMatrix str_type="fp32" int64_rows="1" int64_columns="4">
					<Row1 arrfp32_vals="2,-3,4,0.125"/>
				</WeightMatrix>
			</MlpLayer2>
		</Parameters>
	</MachineLearningModel>
</MLlib_XML_File>
