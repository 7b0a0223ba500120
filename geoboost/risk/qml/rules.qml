<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22" styleCategories="Symbology">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
{% for label, filter, _ in rules %}
      <rule key="rule{{ loop.index }}" symbol="{{ loop.index }}" label="{{ label }}" filter="{{ filter }}"/>
{% endfor %}
    </rules>
    <symbols>
{% for _, _, layers in rules %}
      <symbol name="{{ loop.index }}" type="{{ 'marker' if layers[0]['class'] == 'SimpleMarker' else 'fill' }}">
{% for layer in layers %}
        <layer class="{{ layer['class'] }}" enabled="1">
          <Option type="Map">
{% for name, value in layer.items() if name != "class" %}
            <Option type="QString" name="{{ name }}" value="{{ value }}"/>
{% endfor %}
          </Option>
{% if layer.get("size_unit") %}
          <data_defined_properties>
            <Option type="Map">
              <Option type="Map" name="properties">
                <Option type="Map" name="size">
                  <Option type="bool" name="active" value="true"/>
                  <Option type="QString" name="expression" value="1.5 * coalesce(diameter_m, 8)"/>
                  <Option type="int" name="type" value="3"/>
                </Option>
              </Option>
              <Option type="QString" name="type" value="collection"/>
            </Option>
          </data_defined_properties>
{% endif %}
        </layer>
{% endfor %}
      </symbol>
{% endfor %}
    </symbols>
  </renderer-v2>
</qgis>
